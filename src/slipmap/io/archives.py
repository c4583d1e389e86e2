"""Archives are unpacked into a temporary folder, where their files and sidecars are read like any others."""

import atexit
import shutil
import tempfile
import zipfile
import zlib
from functools import cache
from pathlib import Path
lazy import gzip
lazy import tarfile

from slipmap.core.codes import Code
from slipmap.core.errors import InputError

MAX_UNPACKED_BYTES = 20_000_000_000
_MOST_FILES = 50_000


def is_archive(path: Path) -> bool:
    return path.suffix.lower() in (".zip", ".gz", ".tar", ".tgz") and path.is_file()


def scratch_folder() -> Path:
    """It lasts until Python exits."""
    folder = tempfile.mkdtemp(prefix="slipmap-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder).resolve()


def unpacked(archive: Path) -> Path:
    """The folder that holds an archive's files."""
    found = archive.stat()
    return _unpacked(archive, (found.st_mtime_ns, found.st_size))


@cache
def _unpacked(archive: Path, _version: tuple[int, int]) -> Path:
    folder = scratch_folder()
    try:
        if archive.suffix.lower() == ".zip":
            with zipfile.ZipFile(archive) as zipped:
                _check_size(archive, sum(one.file_size for one in zipped.infolist()), len(zipped.infolist()))
                zipped.extractall(folder)
        elif archive.name.lower().endswith((".tar", ".tgz", ".tar.gz")):
            with tarfile.open(archive) as packed:
                size = 0
                for count, member in enumerate(packed):
                    _check_size(archive, size := size + member.size, count)
                    packed.extract(member, folder, filter="data")
        else:
            with gzip.open(archive) as source, (folder / archive.stem).open("wb") as target:
                while target.write(source.read(1 << 24)):
                    _check_size(archive, target.tell(), 1)
    except (OSError, EOFError, RuntimeError, zlib.error, zipfile.BadZipFile, tarfile.TarError) as error:
        shutil.rmtree(folder, ignore_errors=True)
        message = f"{archive.name} cannot be unpacked: {error}. Unpack it yourself, and give the file inside."
        raise InputError(message, Code.UNREADABLE_INPUT) from None
    return folder


def _check_size(archive: Path, size: int, count: int) -> None:
    if size > MAX_UNPACKED_BYTES or count > _MOST_FILES:
        raise InputError(
            f"{archive.name} holds more than {MAX_UNPACKED_BYTES / 1e9:g} GB or {_MOST_FILES:,} files, the limits for "
            "an archive. Unpack it yourself, and give the file inside.",
            Code.OVER_LIMIT,
        )
