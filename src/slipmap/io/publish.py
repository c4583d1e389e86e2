"""Publishes a result folder whole or not at all, and touches no file that slipmap did not write."""

import json
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from slipmap.core.codes import Code
from slipmap.core.errors import InputError, listing

_MANIFEST = ".slipmap-files.json"
_LOCK = ".slipmap-lock"
_WORK = ".slipmap-work"


@contextmanager
def publishing(folder: Path, overwrite: bool, names: Iterable[str], inputs: Iterable[Path] = ()) -> Iterator[Path]:
    """Gives a staging folder, whose files replace the earlier result in `folder` if the block succeeds.

    `names` are the files to come, so that a clash is found before the work and not after it.
    """
    created = [path for path in (folder, *folder.parents) if not path.exists()]
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with _locked(folder):
            _clear_up(folder)
            try:
                _check(folder, overwrite, list(names), list(inputs))
                staging = folder / _WORK / "new"
                staging.mkdir(parents=True)
                yield staging
                _check(folder, overwrite, _files(staging), [])
                _swap(folder)
            finally:
                _clear_up(folder)
    except OSError as error:
        raise InputError(
            f"Cannot write the result to {folder}: {error.strerror or error}. Free some space, close any program "
            "that has its files open, or choose another folder. An earlier result there is as it was.",
            Code.CANNOT_WRITE,
            "out",
        ) from None
    finally:
        for path in created:
            with suppress(OSError):
                path.rmdir()  # Succeeds only if nothing was published.


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    lock = FileLock(folder / _LOCK)
    try:
        lock.acquire(timeout=0)
    except Timeout:
        raise InputError(
            f"Another run is writing to {folder}. Wait for it, or choose another folder.", Code.CANNOT_WRITE, "out"
        ) from None
    try:
        yield
    finally:
        with suppress(OSError):  # Windows removes it on release instead.
            (folder / _LOCK).unlink()
        lock.release()


def _check(folder: Path, overwrite: bool, names: list[str], inputs: list[Path]) -> None:
    earlier = [name for name in _listed(folder) if (folder / name).exists()]
    if earlier and not overwrite:
        raise InputError(
            f"{folder} already holds a result. Add --overwrite to replace it, or choose another folder.",
            Code.CANNOT_WRITE,
            "overwrite",
        )
    if needed := [name for name in earlier if (folder / name).resolve() in inputs]:
        raise InputError(
            f"{listing(needed)} in {folder} is an input, and would be replaced. Choose another folder.",
            Code.CANNOT_WRITE,
            "out",
        )
    if foreign := [name for name in names if (folder / name).exists() and name not in earlier]:
        raise InputError(
            f"{folder} holds {listing(foreign)}, which slipmap did not write and will not replace. "
            "Choose another folder, or move it.",
            Code.CANNOT_WRITE,
            "out",
        )


def _listed(folder: Path) -> list[str]:
    """The files that the result in `folder` lists as its own."""
    try:
        names = json.loads((folder / _MANIFEST).read_text(encoding="utf-8"))
    except FileNotFoundError, ValueError:
        return []
    return [name for name in names if (folder / name).resolve().is_relative_to(folder.resolve())]


def _files(folder: Path) -> list[str]:
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())


def _swap(folder: Path) -> None:
    """Move the earlier files out and the new ones in. While the journal exists, `_clear_up` undoes this."""
    work = folder / _WORK
    names = _files(work / "new")
    for listed_in in (work / "new", work):
        (listed_in / "draft").write_text(json.dumps(names), encoding="utf-8")
        (listed_in / "draft").replace(listed_in / _MANIFEST)
    _move([*_listed(folder), _MANIFEST], folder, work / "old")
    (work / "emptied").touch()
    _move([*names, _MANIFEST], work / "new", folder)
    (work / _MANIFEST).unlink()
    for emptied in (path for path in (work / "old").glob("*") if path.is_dir()):
        with suppress(OSError):
            (folder / emptied.name).rmdir()


def _clear_up(folder: Path) -> None:
    """Put back the earlier result if a swap was cut short, and remove the work folder."""
    work = folder / _WORK
    if (work / _MANIFEST).exists():
        if (work / "emptied").exists():
            _move([*_listed(work), _MANIFEST], folder, work / "new")
            (work / "emptied").unlink()
        _move(_files(work / "old"), work / "old", folder)
    shutil.rmtree(work, ignore_errors=True)


def _move(names: list[str], source: Path, target: Path) -> None:
    for name in names:
        if (source / name).is_file():
            (target / name).parent.mkdir(parents=True, exist_ok=True)
            (source / name).replace(target / name)
