"""Paths as they stand in study files and flags."""

import glob
import os
import re
from collections.abc import Container
from pathlib import Path

ALLOW_NETWORK = "SLIPMAP_ALLOW_NETWORK"

# In double quotes, TOML and Python read the "\n" of a Windows path such as "data\new.tif" as a line break. No path
# holds such a character, so it is a separator and a letter.
_SEPARATORS = str.maketrans({"\\": "/"} | {escape: f"/{letter}" for escape, letter in zip("\a\b\f\n\r\t\v", "abfnrtv")})


def absolute(path: str | Path, folder: Path | None = None) -> Path:
    """A path from `folder`, or from the working folder. Backslashes separate folders on any system."""
    text = os.fspath(path).rstrip().translate(_SEPARATORS).strip()
    joined = (folder or Path.cwd()) / Path(text).expanduser()
    return joined if host_of(joined) else joined.resolve()  # To resolve a share is to ask its host.


def host_of(path: str | Path) -> str | None:
    """The machine in a path such as //host/share, also in Windows' long form. Nothing is looked up."""
    found = re.match(r"//+(?:[?.]/UNC/)?([^/?.][^/]*)", os.fspath(path).replace("\\", "/"), re.IGNORECASE)
    return found[1].casefold() if found else None


def is_network_allowed() -> bool:
    """It is no key of a study, since a study file may come from anyone."""
    return os.environ.get(ALLOW_NETWORK, "") not in ("", "0")


def split_reference(reference: Path) -> tuple[Path, str | None]:
    """Split FILE#NAME, unless the # is part of a file's or a folder's name."""
    text = str(reference)
    if "#" not in text or reference.exists() or ("#" not in reference.name and reference.parent.is_dir()):
        return reference, None
    cuts = [at for at, letter in enumerate(text) if letter == "#"]
    cut = next((at for at in reversed(cuts) if matching(Path(text[:at]))[0].exists()), cuts[-1])
    return Path(text[:cut]), text[cut + 1 :] or None


def matching(path: Path) -> list[Path]:
    """The files that a name with * matches, or else the path itself. Hidden files and sidecars are no tiles."""
    if "*" not in path.name or not path.parent.is_dir():
        return [path]
    names = set(glob.glob(glob.escape(path.name).replace("[*]", "*"), root_dir=path.parent))  # noqa: PTH207
    return [path.with_name(name) for name in sorted(names) if not is_sidecar(name, names)] or [path]


def is_sidecar(name: str, others: Container[str]) -> bool:
    """Whether a name is another's with more after it, as dem.tif.aux.xml is."""
    return any(name[:at] in others for at, letter in enumerate(name) if letter == ".")


def portable(path: Path, folder: Path | None) -> str:
    """Relative to `folder` where the two can be moved together, and otherwise absolute."""
    if folder is None or path.parts[:2] != folder.parts[:2]:
        return path.as_posix()
    return Path(os.path.relpath(path, folder)).as_posix()
