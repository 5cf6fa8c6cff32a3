"""The executed notebooks as one Markdown text, from which both the HTML and the PDF are set."""

import base64
import json
import re
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
from nbformat import NotebookNode

from helpers.present.words import plain
from helpers.report.chapters import Chapter, tags
from helpers.report.prose import References, anchor, tidied
from helpers.report.results import noted

TEMPLATES = Path(__file__).parent / "templates"
CODE = ["none", "method", "all"]
PICTURES = {"image/svg+xml": "svg", "image/png": "png", "image/jpeg": "jpg", "image/gif": "gif"}  # the best first
INTERVAL = re.compile(r" \([^()]*95% interval[^()]*\)")  # the summary leaves these to the chapters
UNPRINTABLE = re.compile(r"\x1b\[[0-9;]*[A-Za-z]|[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ufffe\uffff]")


@dataclass
class Design:
    kind: str = "book"  # or "brief", or "notebook" for one that is exported by itself
    code: str = "method"  # which cells the PDF prints
    title: str | None = None
    author: str | None = None
    note: str | None = None


class Manuscript(NamedTuple):
    path: Path
    design: Design
    pictures: Path  # where to look for images that a notebook links to


def write_manuscript(
    folder: Path,
    chapters: list[Chapter],
    notebooks: list[NotebookNode],
    results: dict[str, Any],
    design: Design,
    references: References,
) -> Manuscript:
    """Figures are written beside it."""
    pages: list[Page] = []
    for chapter, notebook in zip(chapters, notebooks):
        pages.append(Page(chapter, notebook, folder, twins=sum(page.number == chapter.number for page in pages)))
    references.labels = {label for page in pages for label in page.labels}
    findings = [page for page in pages if page.finding]
    memorable = sorted((page for page in findings if page.remember), key=lambda page: page.remember["rank"])[:3]
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES), trim_blocks=True, comment_start_string="<#"
    )
    environment.filters.update(plain=lambda text: plain(text or ""), ranges=_ranges, linked=references.resolve)
    environment.filters["shortened"] = partial(INTERVAL.sub, "")
    text = environment.get_template("book.md.j2").render(
        design=design,
        pages=pages,
        parts=_by_part(pages),
        findings=_by_part(findings),
        memorable=memorable,
        data=results.get("data", []),
        known=" ".join(each.get("known_as") or "" for each in results.get("data", [])),
        credits=list(dict.fromkeys(credit for notebook in notebooks for credit in noted(notebook, "credit"))),
        studies={chapter.study for chapter in chapters if chapter.of_the_series},
        settings=_settings(list(results.get("chapters", {}).values())),
    )
    (folder / "book.md").write_text(UNPRINTABLE.sub("", text), "utf-8", "replace")
    return Manuscript(folder / "book.md", design, chapters[0].path.parent)


class Page:
    """One notebook as pandoc's Markdown. Each of its `blocks` says whether it is prose, which may hold references."""

    def __init__(self, chapter: Chapter, notebook: NotebookNode, folder: Path, twins: int) -> None:
        self.number, self.part, self._folder = chapter.number, chapter.about.get("part"), folder
        self._suffix = f"-{twins}" if twins else ""  # a copy of a notebook has its number, but needs its own anchors
        self.key = f"chapter-{self.number}{self._suffix}"
        self.finding = next(iter(noted(notebook, "finding")), None)
        self.remember: Any = next(iter(noted(notebook, "remember")), None)
        self.name = plain(chapter.path.stem.lstrip("0123456789_ -").replace("_", " ").capitalize())
        self.labels: list[str] = []
        self.blocks: list[tuple[str, bool]] = []
        cells = [cell for cell in notebook.cells if "lab-only" not in tags(cell)]
        opening = next((cell for cell in cells if cell.cell_type == "markdown"), None)
        for cell in cells:
            if cell.cell_type == "markdown":
                self._markdown(cell, cell is opening)
            elif cell.cell_type == "code":
                self._code(cell)
                for output in tidied(cell.outputs):
                    self._output(output.get("data", {}), output.get("metadata", {}), output)
        self.title = self.name if self.number is None else f"{self.number}\\. {self.name}"

    def _add(self, text: str, is_prose: bool = False) -> None:
        self.blocks.append((text, is_prose))

    def _markdown(self, cell: NotebookNode, is_opening: bool) -> None:
        text = cell.source
        if is_opening and (heading := re.match(r"\s*# +(?:\d+\.? +)?(.+)", text)):
            self.name, text = heading[1], text[heading.end() :]
        for name, data in cell.get("attachments", {}).items():
            text = text.replace(f"attachment:{name}", self._picture(data) or "")
        self._add(f"::: {{.folded .solution}}\n{text}\n:::" if "solution" in tags(cell) else text, is_prose=True)

    def _code(self, cell: NotebookNode) -> None:
        """formats.lua decides what becomes of each kind."""
        kinds = [kind for kind in ("solution", "method", "parameters") if {kind, f"injected-{kind}"} & tags(cell)]
        if cell.source.strip():
            self._add(f"::: {{.folded .{kinds[0] if kinds else 'other'}}}\n{_fenced(cell.source, 'python')}\n:::")

    def _output(self, data: dict[str, Any], notes: dict[str, Any], output: NotebookNode) -> None:
        if notes.get("lab_only") or "application/vnd.jupyter.widget-view+json" in data:
            return
        if notes.get("data") and self.number is None:  # the title block says which data it is
            return
        if picture := self._picture(data):
            label, key, link = self._label("Figure")
            self._add(f"::: {{#{key} .numbered-figure}}\n![{plain(notes.get('alt') or label)}]({picture})")
            self._add(f"{link} {notes.get('caption', '')}\n:::", is_prose=True)
        elif notes.get("caption") and "text/markdown" in data:
            _, key, link = self._label("Table")
            self._add(f"::: {{#{key} .numbered-table}}\n{data['text/markdown']}")
            self._add(f"{link} {notes['caption']}\n:::", is_prose=True)
        elif notes.get("agrees"):  # it speaks of the code above it, and goes where that goes
            self._add(f"::: check\n{data['text/markdown']}\n:::")
        elif "text/markdown" in data:
            self._add(data["text/markdown"], is_prose=True)
        elif "text/html" in data:
            self._add(_fenced(data["text/html"], "{.html-output}"))
        elif "text/latex" in data:
            self._add(data["text/latex"])
        elif "text/plain" in data:
            self._add(_fenced(data["text/plain"]))
        elif "text" in output:
            self._add(_fenced(output.text))
        elif "ename" in output:  # only in a notebook exported from JupyterLab
            self._add(_fenced(f"{output.ename}: {output.evalue}"))

    def _label(self, kind: str) -> tuple[str, str, str]:
        count = 1 + sum(label.startswith(kind.lower()) for label in self.labels)
        label = f"{kind} {count}" if self.number is None else f"{kind} {self.number}.{count}"
        self.labels.append(key := anchor(label) + self._suffix)
        return label, key, f"**[{label}.](#{key})**"

    def _picture(self, data: dict[str, Any]) -> str | None:
        if not (kind := next((kind for kind in PICTURES if kind in data), None)):
            return None
        path = self._folder / f"picture-{len(list(self._folder.glob('picture-*')))}.{PICTURES[kind]}"
        is_text = path.suffix == ".svg"
        path.write_bytes(UNPRINTABLE.sub(" ", data[kind]).encode() if is_text else base64.b64decode(data[kind]))
        return path.name


def _by_part(pages: list[Page]) -> list[tuple[str | None, list[Page]]]:
    """Chapters that name no part are given one, unless none has any."""
    other = "More chapters" if any(page.part for page in pages) else None
    return [(part, list(group)) for part, group in groupby(pages, lambda page: page.part or other)]


def _settings(records: list[dict]) -> list[str]:
    """Each parameter that is set, with its value, and with its chapters unless it holds for them all."""
    values: dict[str, dict[str, list[int]]] = {}
    for record in records:
        for name, value in record["parameters"].items():
            if name not in ("dataset", "export") and value is not False and value not in (None, "", {}):
                is_many = isinstance(value, dict | list) and name != "scale"
                shown = f"{len(value)} given" if is_many else json.dumps(value, ensure_ascii=False, default=str)
                values.setdefault(name, {}).setdefault(shown, []).append(record["number"])
    return [
        f"{plain(name)}&nbsp;=&nbsp;{plain(shown)}"
        + (f" (in&nbsp;{_ranges(numbers)})" if len(numbers) < len(records) else "")
        for name, each in values.items()
        for shown, numbers in each.items()
    ]


def _ranges(numbers: list[int]) -> str:
    numbers = sorted(set(numbers))
    firsts = [number for number in numbers if number - 1 not in numbers]
    lasts = [number for number in numbers if number + 1 not in numbers]
    return ", ".join(str(first) if first == last else f"{first}–{last}" for first, last in zip(firsts, lasts))


def _fenced(text: str, kind: str = "") -> str:
    fence = "`" * (3 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence}{kind}\n{text.rstrip()}\n{fence}"
