"""The rating-report command. Heavy imports wait until they are needed, so that --help answers at once."""

import signal
import sys
from contextlib import closing, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from helpers import checks
from helpers.checks import InputError
from helpers.report.nursery import CAN_FORK, Nursery

if TYPE_CHECKING:
    from helpers.report.chapters import Chapter

STUDIES = {"movielens": "ml-10m", "filmtrust": "filmtrust"}  # and what --full runs each on
HOW_TO_READ = ("items", "columns", "date_order")
NEEDS_A_PARAMETER = ("item_columns", "scale", "wide", "encoding")  # more of the same, which older notebooks lack


@click.command(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.option("--data", metavar="DATA", help="Run every chapter on these ratings: a file, folder, zip or name.")
@click.option("--items", metavar="FILE", help="Titles, years and genres for --data.")
@click.option("--columns", metavar="ROLES", help='Which column is which, as in "user=reader,item=isbn,rating=stars".')
@click.option("--item-columns", metavar="ROLES", help='The same for --items, as in "item=id,title=name".')
@click.option("--date-order", metavar="dmy|mdy", help="How to read dates such as 01/02/2024.")
@click.option("--scale", metavar="LOW,HIGH", help="The rating scale. Values outside it are left out and counted.")
@click.option(
    "--wide", flag_value="true", default=None, help="The data has a row for each user, a column for each item."
)
@click.option("--encoding", metavar="NAME", help="The text's encoding, such as cp1251.  [default: detected]")
@click.option("--brief", is_flag=True, help="Write the short decision report in place of the book.")
@click.option("--export", is_flag=True, help="With --brief: also recommendations, similar items and the saved model.")
@click.option("--full", is_flag=True, help="Use the studies' own data, MovieLens 10M and FilmTrust, downloaded once.")
@click.option("--movielens", metavar="DATA", help="Ratings for the MovieLens study's chapters.")
@click.option("--filmtrust", metavar="DATA", help="Ratings for the FilmTrust study's chapters.")
@click.option("--chapters", metavar="1-5,8", help="Which chapters to run.  [default: all]")
@click.option("--seed", metavar="N", help="The seed of every split and model.  [default: 1]")
@click.option(
    "-p", "pairs", nargs=2, multiple=True, metavar="NAME VALUE", help="A parameter; 7.NAME for chapter 7 alone."
)
@click.option("--fresh", is_flag=True, help="Reuse no chapter from the last run.")
@click.option("--format", default="html,pdf", show_default=True, metavar="LIST", help="Or json: results.json alone.")
@click.option("--title", metavar="TEXT", help="The title on the cover.")
@click.option("--author", metavar="TEXT", help="The author on the cover.")
@click.option("--note", metavar="TEXT", help="A remark for the cover.")
@click.option("--code", metavar="none|method|all", help="Which cells the PDF prints.  [default: method]")
@click.option("--out", type=Path, metavar="DIR", help="Where to write.  [default: reports/<data name>]")
@click.option("--notebooks", type=Path, metavar="DIR", help="Run the numbered notebooks of this folder.")
@click.option("--copy-notebooks", type=Path, metavar="DIR", help="Copy the notebooks out for JupyterLab, and stop.")
@click.option("--no-solutions", is_flag=True, help="With --copy-notebooks: leave out the exercises' answers.")
@click.version_option(package_name="rating-report")
def main(**options: Any) -> None:
    """Run the notebook series and bind it into a report. With no options, on the built-in sample, offline."""
    # nbformat's validator would spend over a second building this optional grammar, which it never uses.
    sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # being told to stop tidies up as Ctrl-C does
    options["data"] = dict(options["pairs"]).get("dataset", options["data"])
    try:
        _refuse_clashes(**options)
        if options["copy_notebooks"]:
            _copy(options["copy_notebooks"], options["no_solutions"])
        else:
            with closing(Nursery()) if CAN_FORK else nullcontext() as nursery:
                _report(options, nursery)
    except InputError as error:
        raise click.ClickException(str(error)) from None


def _refuse_clashes(brief: bool, pairs: tuple[tuple[str, str], ...], **options: Any) -> None:
    clashes = {
        "--full runs on the studies' data and --data on yours. Choose one.": options["full"]
        and options["data"] is not None,
        "--export goes with --brief. Add it.": options["export"] and not brief,
        "The brief has no chapters. Leave out --chapters or --brief.": brief and options["chapters"] is not None,
        "The brief is about one data set. Name it with --data.": brief and options["filmtrust"] is not None,
        "export is not set with -p. Use --export, and --out for the folder.": brief and "export" in dict(pairs),
        "-p pairs is for predictions.csv. Add --export.": brief and "pairs" in dict(pairs) and not options["export"],
        "--no-solutions goes with --copy-notebooks DIR.": options["no_solutions"] and not options["copy_notebooks"],
    }
    for message, clash in clashes.items():
        if clash:
            raise InputError(message)


def _report(options: dict[str, Any], nursery: Nursery | None) -> None:
    from helpers.report.build import build
    from helpers.report.chapters import assign, find_brief, find_chapters
    from helpers.report.manuscript import CODE, Design

    brief, folder = options["brief"], options["notebooks"]
    formats = [each.strip().lower() for each in options["format"].split(",")]
    formats = [checks.one_of("format", each, ["html", "pdf", "json"]) for each in dict.fromkeys(formats)]
    code = checks.one_of("choice of code", options["code"] or ("none" if brief else "method"), CODE)
    chapters = [find_brief(folder)] if brief else find_chapters(folder, options["chapters"])
    if options["export"] and "export" not in chapters[0].defaults:
        raise InputError(f"{chapters[0].path} has no parameter named export, so it cannot --export.")
    for chapter in chapters:
        assign([chapter], _options_for(chapter, options))
    assign(chapters, [pair for pair in options["pairs"] if pair[0] != "dataset"])
    name = "full" if options["full"] else Path(_main_data(options) or "sample").resolve().name.partition(".")[0]
    out = options["out"] or Path("reports", (name or "ratings") + "-brief" * brief)
    design = Design("brief" if brief else "book", code, options["title"], options["author"], options["note"])
    for path in build(chapters, formats, out, design, options["export"], options["fresh"], nursery):
        click.echo(path)


def _main_data(options: dict[str, Any]) -> str | None:
    """The data that --items and the like are about."""
    return options["data"] or options["movielens"] or options["filmtrust"] or ("ml-10m" if options["full"] else None)


def _options_for(chapter: "Chapter", options: dict[str, Any]) -> list[tuple[str, str]]:
    """The options that are parameters of this chapter."""
    full = options["full"]
    sources = options[chapter.study], options["data"], STUDIES[chapter.study] if full else None
    dataset = next((source for source in sources if source is not None), None)
    if full or options[chapter.study]:
        chapter.option = f"--{chapter.study}"
    if f"{chapter.number}.dataset" in (name.lstrip("0") for name, _ in options["pairs"]):
        chapter.option = f"-p {chapter.number}.dataset"
    given = {"dataset": dataset, "seed": options["seed"], "coat": "coat" if full else None}
    if dataset == _main_data(options) and "dataset" in chapter.defaults:
        given |= {name: options[name] for name in (*HOW_TO_READ, *NEEDS_A_PARAMETER)}
    for name in NEEDS_A_PARAMETER:
        if given.get(name) is not None and name not in chapter.defaults:
            raise InputError(
                f"{chapter.path} has no parameter named {name}, so it cannot follow --{name.replace('_', '-')}. "
                "Add one and pass it on to the reader, or take new copies with --copy-notebooks."
            )
    return [(name, text) for name, text in given.items() if text is not None and name in chapter.defaults]


def _copy(folder: Path, no_solutions: bool) -> None:
    import nbformat

    from helpers.report.chapters import built_in_folder, tags

    paths = sorted(built_in_folder().glob("*.ipynb"))
    if taken := [path.name for path in paths if (folder / path.name).exists()]:
        raise InputError(f"{folder / taken[0]} exists already, and may hold your work. Choose an empty folder.")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for path in paths:
            notebook = nbformat.read(path, as_version=4)
            notebook.cells = [cell for cell in notebook.cells if not (no_solutions and "solution" in tags(cell))]
            nbformat.write(notebook, folder / path.name)
    except OSError as error:
        raise InputError(f"{folder}: the notebooks cannot be written there ({error.strerror}).") from None
    click.echo(f"Copied {len(paths)} notebooks. Open them with: jupyter lab {folder}")
