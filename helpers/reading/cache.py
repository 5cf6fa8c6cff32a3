"""Parsed copies of big files, keyed by content, so that a rerun does not parse again and is never stale."""

import hashlib
import os
import pickle
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pooch

from helpers.data.ratings import Ratings

SMALLEST_CACHED = 4 * 2**20  # bytes; a smaller file is parsed in a blink
MOST_CACHED = 4


def cache_folder() -> Path:
    return Path(os.environ.get("RATING_REPORT_CACHE") or pooch.os_cache("rating-report")).expanduser()


def cached(path: Path, options: object, parse: Callable[[], Ratings]) -> Ratings:
    """What `parse` gives for this content, these options and this version of the reader."""
    if path.stat().st_size < SMALLEST_CACHED or not os.access(path, os.R_OK):
        return parse()
    key = _key(path, options)
    entry = cache_folder() / "parsed" / f"{key}.pickle"
    with suppress(OSError, EOFError, pickle.UnpicklingError), entry.open("rb") as stream:
        if not hasattr(os, "getuid") or os.fstat(stream.fileno()).st_uid == os.getuid():  # trust only our own
            return pickle.load(stream)
    ratings = parse()
    if _key(path, options) == key:  # the file did not change while it was read
        with suppress(OSError):  # a full or read-only disk costs only time
            _store(entry, ratings)
    return ratings


def _key(path: Path, options: object) -> str:
    with path.open("rb") as stream:
        digest = hashlib.file_digest(stream, "sha256")
    digest.update(repr((options, np.__version__, pd.__version__)).encode())
    for module in sorted(Path(__file__).parent.glob("*.py")):
        digest.update(module.read_bytes())
    return digest.hexdigest()


def _store(entry: Path, ratings: Ratings) -> None:
    entry.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=entry.parent, suffix=".pickle", delete=False) as stream:
        pickle.dump(ratings, stream, protocol=5)
    os.replace(stream.name, entry)
    for old in sorted(entry.parent.glob("*.pickle"), key=os.path.getmtime)[:-MOST_CACHED]:
        old.unlink()
