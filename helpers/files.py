"""Writing a file that holds people's ratings."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO


@contextmanager
def written_whole(path: Path) -> Iterator[IO[bytes]]:
    """The file appears whole or not at all, and only its owner can read it."""
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".saving-") as folder:
        with tempfile.NamedTemporaryFile(dir=folder, delete=False) as stream:
            yield stream.file
            stream.flush()
            os.fsync(stream.fileno())
        os.replace(stream.name, path)
