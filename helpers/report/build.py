"""From chapters to a finished report."""

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import nbformat

from helpers.checks import InputError
from helpers.fast.compute import THREADS
from helpers.present.opening import describe, load_for_report
from helpers.report import publish, typeset
from helpers.report.chapters import Chapter
from helpers.report.manuscript import write_manuscript
from helpers.report.results import collect
from helpers.report.runner import Runner

RATINGS_AT_ONCE = 60_000_000  # over all running chapters, which keeps their memory to a few gigabytes


def build(chapters: list[Chapter], formats: list[str], out: Path, note: str) -> list[Path]:
    """Everything is made in a scratch folder, so the previous report stays whole until the new one is."""
    wanted = dict.fromkeys(chapter.data for chapter in chapters if chapter.data[0])
    checked = {data: describe(load_for_report(*data)) for data in wanted}  # bad data is refused before anything runs
    largest = max((data["ratings"] for data in checked.values()), default=1)
    reports = [f"report.{each}" for each in formats]
    names = reports + [f"notebooks/{chapter.path.name}" for chapter in chapters]
    try:
        out.mkdir(parents=True, exist_ok=True)
        publish.check_free(out, names)
        with TemporaryDirectory(prefix=".making-", dir=out) as scratch:
            made = Path(scratch).resolve()
            notebooks = _run(chapters, made / "notebooks", out, max(1, min(THREADS, 4, RATINGS_AT_ONCE // largest)))
            results = collect(chapters, notebooks, checked)
            click.echo(f"Setting {' and '.join(reports)}", err=True)
            manuscript = write_manuscript(made, chapters, notebooks, results, note)
            writers = {"html": typeset.write_html, "pdf": typeset.write_pdf}
            with ThreadPoolExecutor() as pool:
                list(
                    pool.map(
                        lambda each: writers[each](manuscript, made / f"report.{each}", chapters[0].path.parent),
                        formats,
                    )
                )
            publish.publish(made, out, names, results)
    except OSError as error:
        raise InputError(
            f"{out}: the report cannot be written there ({error.strerror}). Choose another --out."
        ) from None
    return [out / name for name in [*reports, publish.RESULTS]]


def _run(chapters: list[Chapter], folder: Path, out: Path, workers: int) -> list[nbformat.NotebookNode]:
    folder.mkdir()
    # The kernels share the cores through our own threads; idle BLAS threads would only spin against them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    runner = Runner(folder, workers)
    try:
        runner.run(chapters)
    finally:
        for notebook in filter(Path.exists, runner.unfinished):
            click.echo(f"The unfinished notebook is kept as {publish.keep(notebook, out, 'failed')}", err=True)
    return [nbformat.read(folder / chapter.path.name, as_version=4) for chapter in chapters]
