"""Finding the ratings, and the titles beside them, in a file, a folder or an archive."""

import gzip
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from helpers.checks import InputError

LARGEST_UNPACKED = 16 * 2**30  # bytes; the Netflix Prize ratings take under 3 GiB as text
BLOCK = 2**21
TABLE_ENDING = r"\.(csv|tsv|txt|dat|data|jsonl?|ndjson|inter|item|parquet|xlsx|xls|ods)(\.gz)?"
NETFLIX_PART = r"(combined_data_\d|mv_\d{7})\.txt(\.gz)?"
RATINGS_NAME = rf"u\.data|.*\.inter|{NETFLIX_PART}|(ratings?|bx-book-ratings|yelp.*review){TABLE_ENDING}"
ITEMS_NAMES = [
    rf"u\.item|(movies|items|books|titles){TABLE_ENDING}",
    rf".*\.item|(movie_titles|bx[-_]books|anime|products|yelp.*business|meta_.*){TABLE_ENDING}",
]

File = Path | zipfile.Path


def find_table(path: Path, for_items: bool = False) -> list[File]:
    """The file that `path` stands for. Only the Netflix Prize comes in several."""
    if not path.is_dir() and path.suffix.lower() != ".zip":
        return [path]
    files = files_of(path)
    items = _item_files(files)
    others = [file for file in _tables(files) if not _item_files([file])]
    others = _named(others, r"(?!.*\.json$).*") or others  # as a table's description often is
    found = (items if for_items else _named(files, RATINGS_NAME)) or _named(others, ".*rating.*") or others or items
    if len(found) != 1 and not (found and _named(found, NETFLIX_PART) == found):
        cause = (
            f"it holds several tables ({', '.join(file.name for file in found[:8])})" if found else "it holds no table"
        )
        raise InputError(f"{path}: {cause}. Pass the file itself.")
    return found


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
    for member in archive.infolist():  # older Windows tools part folders with backslashes
        member.filename = member.filename.replace("\\", "/")
        archive.NameToInfo[member.filename] = member
    return _files_in(zipfile.Path(archive))


def find_titles(ratings: File, by_itself: bool) -> File | None:
    """The item table beside the ratings. A file given `by_itself` has one only if it has a well-known name."""
    if by_itself and not _named([ratings], RATINGS_NAME):
        return None
    folder: Any = ratings.parent
    found = _item_files(list((folder.parent if folder.name == "training_set" else folder).iterdir()))
    found = [
        file
        for file in found
        if file.name != ratings.name and (file.suffix != ".item" or file.stem in ("u", ratings.stem))
    ]
    found = [file for file in found if file.suffix == ratings.suffix] or found
    if len(found) > 1:
        names = " and ".join(sorted(file.name for file in found))
        raise InputError(f"{ratings}: {names} could both hold its titles. Name one with --items (items= in Python).")
    return found[0] if found else None


def read_bytes(file: File) -> bytes:
    with _opened(file) as stream:
        return stream.read()


def raw_blocks(file: File) -> Iterator[bytes]:
    """Blocks of whole lines. Text with zero bytes, as UTF-16 has, cannot be cut before it is decoded."""
    with _opened(file) as stream:
        while block := stream.read(BLOCK):
            yield block + (stream.read() if is_utf16(block) else stream.readline())


def is_utf16(block: bytes) -> bool:
    return b"\0" in block[:4] or block.startswith((b"\xff\xfe", b"\xfe\xff"))


def refuse_if_huge(file: File) -> None:
    """Measures a gzip, keeping nothing: its own note of its size wraps around at 4 GiB."""
    if file.name.lower().endswith(".gz"):
        with _opened(file) as stream:
            if stream.seek(LARGEST_UNPACKED + 1) > LARGEST_UNPACKED:
                raise _too_large(file)


@contextmanager
def _opened(file: File) -> Iterator[Any]:
    try:
        with file.open("rb") as stream:
            yield gzip.open(stream) if file.name.lower().endswith(".gz") else stream  # noqa: SIM115
    except (EOFError, zlib.error, zipfile.BadZipFile, gzip.BadGzipFile) as error:
        raise InputError(f"{file}: the archive is truncated or damaged ({error}). Get it again.") from None
    except (OSError, RuntimeError) as error:
        raise InputError(f"{file}: cannot be read ({error}). Pass an unlocked, readable copy.") from None


def _files_in(folder: File, depth: int = 2) -> list[File]:
    """The files at the top of a folder or, if no table is there, those one or two levels down."""
    entries = sorted((entry for entry in folder.iterdir() if not entry.name.startswith((".", "__", "~$"))), key=str)
    files: list[File] = [entry for entry in entries if entry.is_file()]
    if (_tables(files) and not (folder / "training_set").is_dir()) or not depth:
        return files
    return files + [file for entry in entries if entry.is_dir() for file in _files_in(entry, depth - 1)]


def _item_files(files: list[File]) -> list[File]:
    return _named(files, ITEMS_NAMES[0]) or _named(files, ITEMS_NAMES[1])


def _tables(files: Iterable[File]) -> list[File]:
    return _named(files, rf"(?!readme|licen[cs]e).*{TABLE_ENDING}")


def _named(files: Iterable[File], pattern: str) -> list[File]:
    return [file for file in files if re.fullmatch(pattern, file.name, re.IGNORECASE)]


def _too_large(file: File) -> InputError:
    return InputError(
        f"{file}: it unpacks to more than the limit of {LARGEST_UNPACKED / 2**30:g} GiB. "
        "If you trust it, unpack it yourself and pass the ratings file."
    )
