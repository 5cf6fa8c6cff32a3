"""Putting a finished report in its folder, whole, without harming anything else there."""

import hashlib
import json
import os
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from filelock import FileLock

from helpers.checks import InputError
from helpers.report.results import GENERATOR

RESULTS = "results.json"


def check_free(out: Path, names: list[str]) -> None:
    """Refuse to replace a file that no earlier run wrote."""
    with _lock(out):
        _refuse_strangers(out, names)


def publish(made: Path, out: Path, names: list[str], results: dict[str, Any]) -> None:
    """results.json lists the other files with their hashes, which is how a later run knows them for its own."""
    results = {**results, "files": {name: _hash(made / name) for name in names}}
    (made / RESULTS).write_text(json.dumps(results, indent=1, ensure_ascii=False, default=str) + "\n", "utf-8")

    def swap() -> None:
        _refuse_strangers(out, names)
        for name, digest in (_written_before(out) or {}).items():
            if (old := out / name).is_file():
                if _hash(old) != digest:
                    keep(old, old.parent, "edited")
                elif name not in names:
                    old.unlink()
        for name in [*names, RESULTS]:
            (out / name).parent.mkdir(exist_ok=True)
            os.replace(made / name, out / name)

    with _lock(out), ThreadPoolExecutor(1) as pool:  # Ctrl-C reaches only the main thread, so it cannot split the swap
        pool.submit(swap).result()


def keep(file: Path, folder: Path, why: str) -> Path:
    """Move a file to a name that nothing else has."""
    handle, name = tempfile.mkstemp(file.suffix, f"{file.stem}.{why}-", folder)
    os.close(handle)
    return file.replace(folder / Path(name).name)


def _lock(out: Path) -> FileLock:
    return FileLock(out / ".rating-report.lock")


def _refuse_strangers(out: Path, names: list[str]) -> None:
    before = _written_before(out)
    ours = [] if before is None else [*before, RESULTS]
    for path in (out / name for name in [*names, RESULTS] if name not in ours):
        if os.path.lexists(path) or path.parent.is_file():
            raise InputError(
                f"{path} is in the way, and rating-report did not write it. Move it, or choose another --out."
            )


def _written_before(out: Path) -> dict[str, str] | None:
    try:
        results = json.loads((out / RESULTS).read_bytes())
        inside = {
            name: digest
            for name, digest in results["files"].items()
            if (out / name).resolve().is_relative_to(out.resolve())
        }
        return inside if results["generator"] == GENERATOR else None
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        return None


def _hash(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()
