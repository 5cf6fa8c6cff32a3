"""Parsed copies of big files, keyed by content, so that a rerun does not parse again and is never stale."""

import hashlib
import json
import os
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pooch
import pyarrow as pa
from xxhash import xxh3_128

from helpers.data.ratings import Ratings

SMALLEST_CACHED = 4 * 2**20  # bytes; a smaller file is parsed in a blink
MOST_CACHED = 4
FACTS = ["repeats_left_out", "blanks_left_out", "outside_left_out", "how_read"]


def cache_folder() -> Path:
    return Path(os.environ.get("RATING_REPORT_CACHE") or pooch.os_cache("rating-report")).expanduser()


def cached(paths: list[Path], options: object, parse: Callable[[], Ratings]) -> Ratings:
    """What `parse` gives for this content, these options and this version of the reader."""

    def stamps() -> list[tuple[int, ...]]:
        return [(each.st_size, each.st_mtime_ns, each.st_ctime_ns) for each in map(os.stat, paths)]

    before = stamps()
    if sum(stamp[0] for stamp in before) < SMALLEST_CACHED or not all(os.access(path, os.R_OK) for path in paths):
        return parse()
    code = sorted(module for layer in ("data", "reading") for module in Path(__file__).parents[1].glob(f"{layer}/*.py"))
    key = xxh3_128(repr((options, pd.__version__, [_content(path) for path in paths + code])).encode()).hexdigest()
    folder = cache_folder() / "parsed"
    for entry in folder.glob(f"{key}-*"):
        with suppress(Exception):  # reading a damaged entry can raise anything
            return _restore(entry)
    ratings = parse()
    if stamps() == before:  # the file did not change while it was read
        with suppress(OSError):  # a full or read-only disk costs only time
            _store(folder, key, ratings)
    return ratings


def _content(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, xxh3_128).hexdigest()  # type: ignore[arg-type]


def _seal(arrays: list[np.ndarray]) -> str:
    parts = [(array.dtype.str, array.shape, xxh3_128(array.data).hexdigest()) for array in arrays]
    return xxh3_128(repr(parts).encode()).hexdigest()


def _store(folder: Path, key: str, ratings: Ratings) -> None:
    """An entry is plain arrays, one after another, and its name ends in their checksum."""
    tables = [pa.ipc.serialize_pandas(each) for each in (ratings.user_ids.to_frame(index=False), ratings.items)]
    facts = json.dumps({name: getattr(ratings, name) for name in FACTS}).encode()
    arrays = [ratings.values, np.empty(0) if ratings.times is None else ratings.times]
    arrays += [ratings.user_codes, ratings.item_codes, *(np.frombuffer(each, np.uint8) for each in (*tables, facts))]
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    for old in sorted(folder.iterdir(), key=os.path.getmtime, reverse=True)[MOST_CACHED - 1 :]:
        old.unlink()
    with tempfile.NamedTemporaryFile(dir=folder, delete=False) as stream:
        for array in arrays:
            np.save(stream.file, array, allow_pickle=False)
    os.replace(stream.name, folder / f"{key}-{_seal(arrays)}")


def _restore(entry: Path) -> Ratings:
    with entry.open("rb") as stream:
        is_ours = not hasattr(os, "getuid") or os.fstat(stream.fileno()).st_uid == os.getuid()
        arrays = [np.lib.format.read_array(stream, allow_pickle=False) for _ in range(7)]
    if not is_ours or not entry.name.endswith(_seal(arrays)):
        raise ValueError(entry)
    values, times, user_codes, item_codes, *tables, written = arrays
    users, items = (pa.ipc.deserialize_pandas(pa.py_buffer(table)) for table in tables)
    facts = json.loads(written.tobytes())
    facts["how_read"] = tuple(facts["how_read"])
    return Ratings(
        user_codes, item_codes, values, times if len(times) else None, pd.Index(users["user"]), items, **facts
    )
