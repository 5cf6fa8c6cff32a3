"""Finding the ratings, and the titles beside them, in a file, a folder or an archive."""

import gzip
import re
import zipfile
import zlib
from collections.abc import Iterable
from pathlib import Path

from helpers.checks import InputError

LARGEST_UNPACKED = 16 * 2**30  # bytes; the Netflix Prize ratings take under 3 GiB as text
TABLE_ENDING = r"\.(csv|tsv|txt|dat|data|ascii|parquet|xlsx|xls|ods)(\.gz)?"
RATINGS_NAME = rf"u\.data|ratings?{TABLE_ENDING}"
ITEMS_NAME = rf"u\.item|(movies|items|books|titles){TABLE_ENDING}"

File = Path | zipfile.Path


def find_table(path: Path, for_items: bool = False) -> File:
    """The table that `path` stands for."""
    return _choose(path, files_of(path), for_items) if path.is_dir() or path.suffix.lower() == ".zip" else path


def files_of(path: Path) -> list[File]:
    """The files of a folder or a zip."""
    if path.is_dir():
        return _files_in(path)
    try:
        archive = zipfile.ZipFile(path)
    except (zipfile.BadZipFile, OSError):
        raise InputError(f"{path}: the archive is empty, truncated or unreadable. Get it again.") from None
    if sum(member.file_size for member in archive.infolist()) > LARGEST_UNPACKED:
        raise _too_large(path)
    return _files_in(zipfile.Path(archive))


def find_titles(ratings: File, by_itself: bool) -> File | None:
    """The item table beside the ratings. A file given `by_itself` has one only if it is named as MovieLens names it."""
    if by_itself and not _named([ratings], RATINGS_NAME):
        return None
    found = _named(ratings.parent.iterdir(), ITEMS_NAME)  # type: ignore[attr-defined]
    found = [file for file in found if Path(file.name).suffix == Path(ratings.name).suffix] or found
    if len(found) > 1:
        names = " and ".join(sorted(file.name for file in found))
        raise InputError(f"{ratings}: {names} could both hold its titles. Name one with --items (items= in Python).")
    return found[0] if found else None


def read_bytes(file: File) -> bytes:
    """A file's content, unpacked if it is gzipped."""
    try:
        with file.open("rb") as stream:
            if not file.name.lower().endswith(".gz"):
                return stream.read()
            with gzip.open(stream) as unpacked:
                # Measure first, keeping nothing: a gzip's own note of its size wraps around at 4 GiB.
                if unpacked.seek(LARGEST_UNPACKED + 1) > LARGEST_UNPACKED:
                    raise _too_large(file)
                unpacked.seek(0)
                return unpacked.read()
    except (EOFError, zlib.error, zipfile.BadZipFile, gzip.BadGzipFile) as error:
        raise InputError(f"{file}: the archive is truncated or damaged ({error}). Get it again.") from None
    except (OSError, RuntimeError) as error:
        raise InputError(f"{file}: cannot be read ({error}). Pass an unlocked, readable copy.") from None


def _files_in(folder: File, depth: int = 2) -> list[File]:
    """The files at the top of a folder or, if no table is there, those one or two levels down."""
    entries = sorted((entry for entry in folder.iterdir() if not entry.name.startswith((".", "__", "~$"))), key=str)
    files: list[File] = [entry for entry in entries if entry.is_file()]
    if _tables(files) or not depth:
        return files
    return [file for entry in entries if entry.is_dir() for file in _files_in(entry, depth - 1)]


def _choose(path: Path, files: list[File], for_items: bool) -> File:
    items = _named(files, ITEMS_NAME)
    others = [file for file in _tables(files) if file not in items]
    found = (items if for_items else _named(files, RATINGS_NAME)) or _named(others, r".*rating.*") or others
    if len(found) != 1:
        cause = (
            f"it holds several tables ({', '.join(file.name for file in found[:8])})" if found else "it holds no table"
        )
        raise InputError(f"{path}: {cause}. Pass the file itself.")
    return found[0]


def _tables(files: Iterable[File]) -> list[File]:
    return _named(files, rf"(?!readme|licen[cs]e).*{TABLE_ENDING}")


def _named(files: Iterable[File], pattern: str) -> list[File]:
    return [file for file in files if re.fullmatch(pattern, file.name, re.IGNORECASE)]


def _too_large(file: File) -> InputError:
    return InputError(
        f"{file}: it unpacks to more than the limit of {LARGEST_UNPACKED / 2**30:g} GiB. "
        "If you trust it, unpack it yourself and pass the ratings file."
    )
