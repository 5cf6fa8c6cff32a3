"""From chapters to a finished report."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import click
import nbformat

from helpers.checks import InputError
from helpers.fast.threads import THREADS
from helpers.present.opening import describe, load_for_report
from helpers.reading import named
from helpers.report import publish, reuse, typeset
from helpers.report.chapters import Chapter, locate_files, numbered
from helpers.report.manuscript import Design, write_manuscript
from helpers.report.nursery import Nursery
from helpers.report.prose import References
from helpers.report.results import collect
from helpers.report.runner import Runner

MOST_AT_ONCE = min(THREADS + (THREADS > 1), 6)  # one to spare, as a kernel idles while it starts and stops
RATINGS_AT_ONCE = 60_000_000  # over all running chapters, which keeps their memory to a few gigabytes
EXPORTS = ["recommendations.csv", "similar_items.csv", "predictions.csv", "model.model"]

tell = partial(click.echo, err=True)


def build(
    chapters: list[Chapter],
    formats: list[str],
    out: Path,
    design: Design,
    export: bool = False,
    fresh: bool = False,
    nursery: Nursery | None = None,
) -> list[Path]:
    """Everything is made in a scratch folder, so the previous report stays whole until the new one is."""
    reports = [f"report.{each}" for each in formats if each != "json"]
    if reports:
        typeset.check(pdf="pdf" in formats)
    checked, contents = _check_data(chapters)
    names = reports + [f"notebooks/{chapter.path.name}" for chapter in chapters]
    present = {chapter.number for chapter in chapters if chapter.number is not None}
    series = {number for number, _ in numbered(chapters[0].path.parent)} if present else set()
    references = References(present, series - present)
    try:
        with publish.scratch(out) as made:
            publish.check_free(out, [*names, *EXPORTS * export, publish.RESULTS])
            if export:
                (made / "export").mkdir(0o700)
                chapters[0].given["export"] = str(made / "export")
            inputs = reuse.inputs(chapters, contents)
            largest = max((data["ratings"] for data in checked.values()), default=1)
            runner = Runner(made / "notebooks", max(1, min(MOST_AT_ONCE, RATINGS_AT_ONCE // largest)), nursery)
            notebooks = _run(chapters, runner, out, inputs, {} if fresh else publish.last_results(out))
            steady = dict(inputs.items() & reuse.inputs(chapters, contents).items())  # not edited during the run
            results = collect(chapters, notebooks, checked, steady, references)
            if reports:
                tell(f"Setting {' and '.join(reports)}")
                manuscript = write_manuscript(made, chapters, notebooks, results, design, references)
                with ThreadPoolExecutor() as pool:
                    list(pool.map(lambda name: typeset.write(manuscript, made / name), reports))
            exports = [name for name in EXPORTS if (made / "export" / name).is_file()]
            for name in exports:
                (made / "export" / name).chmod(0o600)
                (made / "export" / name).replace(made / name)
            if aside := publish.publish(made, out, names, exports, results):
                tell(f"An earlier export does not belong to this report, so it was moved to {aside}")
    except OSError as error:
        raise InputError(
            f"{out}: the report cannot be written there ({error.strerror}). Choose another --out."
        ) from None
    return [out / name for name in [*reports, publish.RESULTS, *exports]]


def _check_data(chapters: list[Chapter]) -> tuple[dict[str, dict], dict[str, str]]:
    """Refuse bad data before anything runs. Returns each data set's description, and a digest of all that it holds."""
    checked, contents = {}, {}
    for chapter in chapters:
        locate_files(chapter)
    for chapter in chapters:
        _download(chapter)
        if chapter.values.get("dataset") and chapter.data not in checked:
            ratings = load_for_report(**chapter.reading)
            checked[chapter.data] = data = describe(ratings)
            contents[chapter.data] = reuse.digest(data, ratings.items.to_csv())
            tell(f"Read {data['name']}: {len(ratings):,} ratings by {data['users']:,} users of {data['items']:,} items")
            for line in data["how_read"]:
                tell(f"  {line}")
    return checked, contents


def _download(chapter: Chapter) -> None:
    """Advice on a failed download must name an option that changes this data set alone."""
    for name in ("dataset", "coat"):
        if (value := chapter.values.get(name)) in [*named.DOWNLOADS, "coat"]:
            try:
                named.download(str(value))
            except named.DownloadError as error:
                without = " Or name a copy with -p coat coat.zip, or do without with -p coat None." * (name == "coat")
                raise InputError(str(error).replace("--data ", f"{chapter.option} ") + without) from None


def _run(
    chapters: list[Chapter], runner: Runner, out: Path, inputs: dict[str, str], last: dict[str, Any]
) -> list[nbformat.NotebookNode]:
    runner.folder.mkdir()
    reused, waiting = [], []
    for chapter in chapters:
        if notebook := reuse.reusable(chapter, inputs[chapter.path.name], out, last):
            (runner.folder / chapter.path.name).write_bytes(notebook)
            reused.append(chapter.path.stem if chapter.number is None else str(chapter.number))
        else:
            waiting.append(chapter)
    if reused:
        tell(f"Reused from the last run, as nothing they depend on has changed: {', '.join(reused)}. --fresh runs all.")
    try:
        if waiting:
            runner.run(waiting)
    finally:
        for failed in filter(Path.exists, runner.unfinished):
            tell(f"The unfinished notebook is kept as {failed.replace(publish.spare_name(failed, out, 'failed'))}")
    return [nbformat.reader.reads((runner.folder / chapter.path.name).read_text("utf-8")) for chapter in chapters]
