"""Putting a finished report in its folder, whole, without harming anything else there."""

import json
import os
import secrets
import shutil
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock

from helpers.checks import InputError
from helpers.report.results import GENERATOR
from helpers.report.reuse import digest_of_file

RESULTS = "results.json"


@contextmanager
def scratch(out: Path) -> Iterator[Path]:
    """A folder to make the report in. It is locked while in use, so one that a killed run left can be told apart."""
    out.mkdir(parents=True, exist_ok=True)
    folder = out.resolve() / f".making-{secrets.token_hex(4)}"
    in_use = FileLock(folder / "in-use")
    with _lock(out):
        for left in filter(Path.is_dir, out.glob(f".making-{'[a-z0-9_]' * 8}")):
            with suppress(OSError):  # as a lock's timeout is
                with FileLock(left / "in-use", timeout=0):
                    pass
                shutil.rmtree(left)
        folder.mkdir()  # not mkdtemp, whose private permissions the report would inherit on Windows
        in_use.acquire()
    try:
        yield folder
    finally:
        with _lock(out):
            in_use.release()
            shutil.rmtree(folder, ignore_errors=True)


def last_results(out: Path) -> dict[str, Any]:
    """results.json of the report now in `out`, or nothing if we did not write it."""
    try:
        results = json.loads((out / RESULTS).read_bytes())
        for kind, listed in (("files", results["files"]), ("exports", results.get("exports", {}))):
            results[kind] = {
                name: digest for name, digest in listed.items() if (out / name).resolve().is_relative_to(out.resolve())
            }
        return results if results["generator"] == GENERATOR else {}
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        return {}


def check_free(out: Path, names: list[str]) -> None:
    """Refuse to replace a file that no earlier run wrote, or that another program holds."""
    with _lock(out):
        _refuse_strangers(out, names)
        for path in filter(Path.exists, (out / name for name in names)):
            _move_all([(path, path)])


def publish(made: Path, out: Path, names: list[str], exports: list[str], results: dict[str, Any]) -> Path | None:
    """Swap the new files in, all or none. Returns the folder to which an earlier export was moved, if one was.

    results.json lists the other files with their hashes, which is how a later run knows them for its own.
    """
    hashes = {
        kind: {name: digest_of_file(made / name) for name in listed}
        for kind, listed in (("files", names), ("exports", exports))
    }

    def swap() -> Path | None:
        _refuse_strangers(out, names + exports)
        last, moves = last_results(out), []
        aside = out / f"earlier-export-{secrets.token_hex(4)}"
        for name, digest in (last.get("files", {}) | last.get("exports", {})).items():
            if not (old := out / name).is_file():
                continue
            if name in last["exports"] and name not in exports:
                if _inputs(last) == _inputs(results):  # it belongs to the new report as much as to the old
                    hashes["exports"][name] = digest
                else:
                    aside.mkdir(0o700, exist_ok=True)
                    moves.append((old, aside / name))
            elif digest_of_file(old) != digest:
                moves.append((old, spare_name(old, old.parent, "edited")))
            else:
                moves.append((old, made / "replaced" / name))
        text = json.dumps(results | hashes, indent=1, ensure_ascii=False, default=str)
        (made / RESULTS).write_text(text + "\n", "utf-8")
        try:
            _move_all(moves + [(made / name, out / name) for name in [*names, *exports, RESULTS]])
        finally:
            with suppress(OSError):
                aside.rmdir()
        return aside if aside.exists() else None

    with _lock(out), ThreadPoolExecutor(1) as pool:  # Ctrl-C reaches only the main thread, so it cannot split the swap
        return pool.submit(swap).result()


def spare_name(file: Path, folder: Path, why: str) -> Path:
    return folder / f"{file.stem}.{why}-{secrets.token_hex(4)}{file.suffix}"


def _move_all(moves: list[tuple[Path, Path]]) -> None:
    for done, (source, target) in enumerate(moves):
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            os.replace(source, target)
        except OSError as error:
            for back, moved in reversed(moves[:done]):
                os.replace(moved, back)
            if isinstance(error, PermissionError):  # as Windows says of a file that is open
                raise InputError(
                    f"{source.name} cannot be replaced, so the report is as it was. If another program has it open, "
                    "close it and run again. Otherwise choose another --out."
                ) from None
            raise


def _inputs(results: dict[str, Any]) -> list[str | None]:
    return [chapter.get("inputs") for chapter in results.get("chapters", {}).values()]


def _lock(out: Path) -> FileLock:
    return FileLock(out / ".rating-report.lock")


def _refuse_strangers(out: Path, names: list[str]) -> None:
    last = last_results(out)
    ours = [*last["files"], *last["exports"], RESULTS] if last else []
    for path in (out / name for name in [*names, RESULTS]):
        is_ours = path.relative_to(out).as_posix() in ours and path.is_file()
        if not is_ours and (os.path.lexists(path) or path.parent.is_file()):
            raise InputError(
                f"{path} is in the way, and rating-report did not write it. Move it, or choose another --out."
            )
