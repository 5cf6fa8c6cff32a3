"""The rating-report command."""

import shutil
import signal
import sys
from pathlib import Path

import click

from helpers import checks
from helpers.checks import InputError


@click.command(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.option("--data", metavar="DATA", help="Run every chapter on these ratings: a file, folder, zip or name.")
@click.option("--items", metavar="FILE", help="Titles, years and genres for --data.")
@click.option("--columns", metavar="ROLES", help='Which column is which, as in "user=reader,item=isbn,rating=stars".')
@click.option("--date-order", metavar="dmy|mdy", help="How to read dates such as 01/02/2024.")
@click.option("--full", is_flag=True, help="Use the studies' own data, MovieLens 10M and FilmTrust, downloaded once.")
@click.option("--movielens", metavar="DATA", help="Ratings for the MovieLens study's chapters.")
@click.option("--filmtrust", metavar="DATA", help="Ratings for the FilmTrust study's chapters.")
@click.option("--chapters", metavar="1-5,8", help="Which chapters to run.  [default: all]")
@click.option("--format", "formats", default="html,pdf", show_default=True, metavar="LIST", help="What to write.")
@click.option("--seed", metavar="N", help="The seed of every split and model.  [default: 1]")
@click.option(
    "-p", "pairs", nargs=2, multiple=True, metavar="NAME VALUE", help="A parameter; 7.NAME for chapter 7 alone."
)
@click.option("--note", default="", help="A remark for the title page.")
@click.option("--out", type=Path, metavar="DIR", help="Where to write.  [default: reports/<data name>]")
@click.option("--notebooks", type=Path, metavar="DIR", help="Run the numbered notebooks of this folder.")
@click.option("--copy-notebooks", type=Path, metavar="DIR", help="Copy the notebooks out for JupyterLab, and stop.")
@click.version_option(package_name="rating-report")
def main(
    data: str | None,
    items: str | None,
    columns: str | None,
    date_order: str | None,
    full: bool,
    movielens: str | None,
    filmtrust: str | None,
    chapters: str | None,
    formats: str,
    seed: str | None,
    pairs: tuple[tuple[str, str], ...],
    note: str,
    out: Path | None,
    notebooks: Path | None,
    copy_notebooks: Path | None,
) -> None:
    """Run the notebook series and bind it into a report. With no options, on the built-in sample, offline."""
    # nbformat's validator would spend over a second building this optional grammar, which it never uses.
    sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]
    from helpers.report.build import build  # here, so that --help answers at once
    from helpers.report.chapters import assign, built_in_folder, find_chapters
    from helpers.report.runner import ChapterError

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # being told to stop tidies up as Ctrl-C does
    try:
        if copy_notebooks:
            return _copy(built_in_folder(), copy_notebooks)
        wanted = list(
            dict.fromkeys(checks.one_of("format", each.strip().lower(), ["html", "pdf"]) for each in formats.split(","))
        )
        data = dict(pairs).get("dataset", data)
        if data is not None and full:
            raise InputError("--full runs on the studies' data and --data on yours. Choose one.")
        chosen, own = find_chapters(notebooks, chapters), {"ml-10m": movielens, "filmtrust": filmtrust}
        for chapter in chosen:
            sources = own[chapter.own_data], data, chapter.own_data if full else None
            dataset = next((source for source in sources if source is not None), None)
            options = {"dataset": dataset, "seed": seed}
            if dataset == (data or movielens or filmtrust or ("ml-10m" if full else None)):  # the main data
                options |= {"items": items, "columns": columns, "date_order": date_order}
            assign(
                [chapter],
                [(name, text) for name, text in options.items() if text is not None and name in chapter.defaults],
            )
        assign(chosen, [pair for pair in pairs if pair[0] != "dataset"])
        name = "full" if full else Path(data or movielens or filmtrust or "sample").resolve().name.partition(".")[0]
        for path in build(chosen, wanted, out or Path("reports", name or "ratings"), note):
            click.echo(path)
    except (InputError, ChapterError) as error:
        raise click.ClickException(str(error)) from None
    return None


def _copy(source: Path, folder: Path) -> None:
    notebooks = sorted(source.glob("*.ipynb"))
    if taken := [notebook.name for notebook in notebooks if (folder / notebook.name).exists()]:
        raise InputError(f"{folder / taken[0]} exists already, and may hold your work. Choose an empty folder.")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for notebook in notebooks:
            shutil.copyfile(notebook, folder / notebook.name)
    except OSError as error:
        raise InputError(f"{folder}: the notebooks cannot be written there ({error.strerror}).") from None
    click.echo(f"Copied {len(notebooks)} notebooks. Open them with: jupyter lab {folder}")
