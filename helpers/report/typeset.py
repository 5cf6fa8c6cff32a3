"""Setting the manuscript as HTML and as PDF, with no LaTeX, browser or network."""

import base64
import hashlib
import logging
import os
import platform
import subprocess
from importlib.util import find_spec
from pathlib import Path

import pypandoc

from helpers.checks import InputError
from helpers.report.manuscript import TEMPLATES, Manuscript

DIALECT = "markdown-yaml_metadata_block-citations-raw_tex-fancy_lists+lists_without_preceding_blankline"
OLDEST_PANDOC = (3, 6)


def check(pdf: bool) -> None:
    """Refuse now, and not after every chapter has run, if a typesetter does not work on this machine."""
    logging.getLogger("pypandoc").disabled = True  # it would print a traceback for each pandoc that fails
    try:
        version = pypandoc.get_pandoc_version()  # of the newest that runs: its own, or one on the PATH
        problem = f"{version} is too old" if tuple(map(int, version.split("."))) < OLDEST_PANDOC else None
    except OSError:
        problem = "does not run on this machine"
    if problem:
        mend = "Install a current one from https://pandoc.org/installing.html, and it will be used."
        if (platform.system(), platform.machine()) == ("Darwin", "arm64"):
            mend = (
                "The bundled one is for Intel Macs. Run `brew install pandoc`, or `softwareupdate --install-rosetta`."
            )
        raise InputError(f"pandoc, which sets the report, {problem}. {mend} --format json needs no pandoc.")
    if pdf:
        try:
            import typst  # noqa: F401
        except ImportError as error:
            raise InputError(
                f"Typst, which sets the PDF, does not load ({error}). Run `pip install --force-reinstall typst`, "
                "or use --format html."
            ) from None


def write(manuscript: Manuscript, target: Path) -> None:
    """As HTML or as PDF, by the name of `target`."""
    (_write_pdf if target.suffix == ".pdf" else _write_html)(manuscript, target)


def _write_html(manuscript: Manuscript, target: Path) -> None:
    # The page's policy lets our own script run, and no other.
    script = (TEMPLATES / "page.js").read_text("utf-8")
    allowed = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    _pandoc(
        manuscript, target, "page.html", "--to=html5", "--mathml", "--embed-resources", f"--variable=hash:{allowed}"
    )
    page, _, end = target.read_text("utf-8").rpartition("</body>")
    target.write_text(f"{page}<script>{script}</script>\n</body>{end}", "utf-8")


def _write_pdf(manuscript: Manuscript, target: Path) -> None:
    import typst

    source = manuscript.path.with_suffix(".typ")
    _pandoc(manuscript, source, "book.typ", "--to=typst-smart", "--extract-media=media")
    fonts = Path(find_spec("matplotlib").origin).with_name("mpl-data") / "fonts" / "ttf"  # type: ignore[union-attr,arg-type]
    try:
        typst.compile(str(source), str(target), font_paths=[str(fonts)])
    except typst.TypstError as error:
        raise InputError(
            f"The PDF could not be set ({error}). Check the maths and images of any notebook you changed."
        ) from None


def _pandoc(manuscript: Manuscript, target: Path, template: str, *options: str) -> None:
    folders = os.pathsep.join(map(str, [".", TEMPLATES, manuscript.pictures.resolve()]))
    command = [
        *(pypandoc.get_pandoc_path(), manuscript.path.name, f"--output={target}", f"--from={DIALECT}", *options),
        *(f"--template={TEMPLATES / template}", f"--lua-filter={TEMPLATES / 'formats.lua'}"),
        *(f"--resource-path={folders}", "--columns=100000", "--wrap=none"),
        *(f"--metadata=code:{manuscript.design.code}", f"--metadata={manuscript.design.kind}"),
    ]
    done = subprocess.run(command, cwd=manuscript.path.parent, capture_output=True, encoding="utf-8")
    if done.returncode:
        raise InputError(f"{target.name} could not be set: {done.stderr.strip()}")
