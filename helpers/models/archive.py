"""The file that holds a saved model: a zip of one JSON header and plain NumPy arrays. Reading it runs no code."""

import io
import json
import os
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from helpers.checks import InputError
from helpers.files import written_whole

FORMAT = 2  # raise it when a name or a meaning changes, and go on reading every earlier one
HEADER = "rating-report-model.json"


class Reader:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive, self.header = archive, json.loads(archive.read(HEADER))

    def __call__(self, name: str, *shape: int | None, kind: str = "f", gaps: bool = False) -> np.ndarray:
        """An array of this shape, where None is any length, and of this NumPy kind. Only `gaps` allows NaN."""
        array = np.load(io.BytesIO(self._archive.read(f"{name}.npy")), allow_pickle=False)  # whole, for its checksum
        if array.ndim != len(shape) or any(wanted not in (None, size) for wanted, size in zip(shape, array.shape)):
            raise ValueError(f"{name} has the shape {array.shape}")
        if array.dtype.kind != kind or (kind == "f" and array.itemsize not in (4, 8)):
            raise ValueError(f"{name} has the type {array.dtype}")
        if kind == "f" and (np.isinf(array) if gaps else ~np.isfinite(array)).any():
            raise ValueError(f"{name} is not finite")
        return array.astype(array.dtype.newbyteorder("="), copy=False)


def write(path: Any, header: dict[str, Any], arrays: dict[str, Any]) -> None:
    target = _path(path).resolve()
    if target.exists() and not target.is_file():
        raise InputError(f"{path} is not a file. Give a file's name, such as shop.model.")
    try:
        with written_whole(target) as stream, zipfile.ZipFile(stream, "w") as archive:
            archive.writestr(zipfile.ZipInfo(HEADER), json.dumps({"format": FORMAT} | header))
            for name, array in arrays.items():
                with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                    np.save(member, array, allow_pickle=False)
    except OSError as error:
        raise InputError(f"{path}: the model cannot be saved there ({error.strerror}).") from None


@contextmanager
def reading(path: Any) -> Iterator[Reader]:
    """Whatever goes wrong within is put down to the file."""
    try:
        stream = _path(path).open("rb")
    except OSError as error:
        raise InputError(f"{path}: the model cannot be opened ({error.strerror}).") from None
    with stream:
        if HEADER.encode() not in stream.read(100):
            raise InputError(f"{path} is not a model that model.save wrote, or its beginning is damaged.")
        try:
            read = Reader(zipfile.ZipFile(stream))
            if read.header["format"] in range(1, FORMAT + 1):
                yield read
                return
            newer = f"format {read.header['format']:d}, and this release reads up to {FORMAT}"
        except Exception as error:  # damage can make zipfile, json and NumPy raise anything
            cause = " ".join(str(error).split())[:100]
            raise InputError(f"{path} is cut short or damaged ({cause}). Save the model again.") from None
    raise InputError(f"{path} is from a newer release: it has {newer}. Upgrade rating-report.")


def _path(path: Any) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"Give a file's name, such as 'shop.model', not {path!r:.60}.")
    return Path(path).expanduser()
