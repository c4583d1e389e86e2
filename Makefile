PYTHON ?= python3
BIN := .venv/bin
# The newest release of a library may have no wheel for this machine, and would then be built from source.
WHEELS := --only-binary :all:
# Each process takes a run of neighbouring tests, so that few fixtures are made twice.
PARALLEL := --numprocesses auto --maxprocesses 4 --dist worksteal

.PHONY: install demo test test-lowest test-install lint plugin
install: .venv/installed

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet $(WHEELS) --editable ".[dev]"
	touch $@

demo: install
	$(BIN)/slipmap demo land --out demo --overwrite

test: install
	$(BIN)/pytest $(PARALLEL)

# The tests, with the oldest version of each library that pyproject.toml allows.
test-lowest: install
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python build/lowest
	$(BIN)/uv pip compile --quiet pyproject.toml --extra dask --resolution lowest-direct $(WHEELS) --output-file build/lowest/pins.txt
	$(BIN)/uv pip install --quiet --python build/lowest --constraint build/lowest/pins.txt --editable ".[test]"
	build/lowest/bin/pytest $(PARALLEL)

# The libraries have wheels for Windows and Apple silicon; and the demos run outside the checkout, from a wheel and from git.
test-install: install
	$(BIN)/python -m pip install --quiet uv
	for platform in x86_64-pc-windows-msvc aarch64-apple-darwin; do \
		MACOSX_DEPLOYMENT_TARGET=14.0 $(BIN)/uv pip compile --quiet pyproject.toml $(WHEELS) --python-platform $$platform >/dev/null || exit; \
	done
	$(BIN)/uv build --quiet --wheel --clear --out-dir build/wheel
	for source in $(CURDIR)/build/wheel/*.whl git+file://$(CURDIR); do \
		$(BIN)/uv venv --quiet --clear --python $(BIN)/python build/outside && \
		$(BIN)/uv pip install --quiet --python build/outside $$source && \
		(cd $$(mktemp -d) && for demo in land seabed; do $(CURDIR)/build/outside/bin/slipmap demo $$demo --out $$demo || exit; done) || exit; \
	done

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

plugin: install
	$(BIN)/python qgis_plugin/build.py
