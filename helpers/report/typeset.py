"""Setting the manuscript as HTML and as PDF, with no LaTeX, browser or network."""

import os
import subprocess
from pathlib import Path

import matplotlib
import pypandoc
import typst

from helpers.checks import InputError
from helpers.report.manuscript import TEMPLATES

DIALECT = "markdown-yaml_metadata_block-citations-raw_tex-fancy_lists+lists_without_preceding_blankline"


def write_html(manuscript: Path, target: Path, pictures: Path) -> None:
    options = ["--to=html5", "--mathml", "--embed-resources", "--toc", "--toc-depth=1"]
    _pandoc(manuscript, target, pictures, "page.html", options)


def write_pdf(manuscript: Path, target: Path, pictures: Path) -> None:
    source = manuscript.with_suffix(".typ")
    _pandoc(manuscript, source, pictures, "book.typ", ["--to=typst-smart", "--extract-media=media"])
    try:
        typst.compile(str(source), str(target), font_paths=[str(Path(matplotlib.get_data_path(), "fonts", "ttf"))])
    except typst.TypstError as error:
        raise InputError(
            f"The PDF could not be set ({error}). Check the maths and images of any notebook you changed."
        ) from None


def _pandoc(manuscript: Path, target: Path, pictures: Path, template: str, options: list[str]) -> None:
    """`pictures` is where to look for images that a notebook links to."""
    options = [*options, f"--resource-path=.{os.pathsep}{pictures.resolve()}"]
    common = [f"--from={DIALECT}", "--columns=100000", "--wrap=none", f"--lua-filter={TEMPLATES / 'formats.lua'}"]
    command = [pypandoc.get_pandoc_path(), manuscript.name, f"--output={target}", f"--template={TEMPLATES / template}"]
    done = subprocess.run([*command, *common, *options], cwd=manuscript.parent, capture_output=True, encoding="utf-8")
    if done.returncode:
        raise InputError(f"{target.name} could not be set: {done.stderr.strip()}")
