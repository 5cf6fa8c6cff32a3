"""The executed notebooks as one Markdown text, from which both the HTML and the PDF are set."""

import json
import re
from pathlib import Path
from typing import Any

import jinja2
import nbformat
from nbconvert import MarkdownExporter

from helpers.present.words import plain
from helpers.report.chapters import DATA_PARAMETERS, Chapter

TEMPLATES = Path(__file__).parent / "templates"


def write_manuscript(
    folder: Path, chapters: list[Chapter], notebooks: list[nbformat.NotebookNode], results: dict[str, Any], note: str
) -> Path:
    """Figures are written beside it."""
    exporter = MarkdownExporter(template_file="chapter.md.j2", extra_template_paths=[str(TEMPLATES)])
    exporter.register_filter("fenced", _fenced)
    parts: list[dict] = []
    for chapter, notebook in zip(chapters, notebooks):
        key = f"chapter-{len(parts) + 1}"
        text, resources = exporter.from_notebook_node(notebook, {"unique_key": key, "number": chapter.number})
        for name, content in resources["outputs"].items():
            (folder / Path(name).name).write_bytes(content)
        opening = next((cell.source for cell in notebook.cells if cell.cell_type == "markdown"), "")
        heading = re.match(r"\s*# +(?:\d+\.? +)?(.+)", opening)
        title = (
            heading[1] if heading else plain(chapter.path.stem.lstrip("0123456789_ -").replace("_", " ").capitalize())
        )
        text = text.replace(heading[0].strip(), "", 1) if heading else text
        parts.append({**results["chapters"][chapter.path.stem], "key": key, "title": title, "text": text})
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES), trim_blocks=True, comment_start_string="<#"
    )
    environment.filters.update(plain=plain, ranges=_ranges)
    book = environment.get_template("book.md.j2").render(
        parts=parts, data=results["data"], settings=_settings(parts), note=note
    )
    (folder / "book.md").write_text(book, "utf-8")
    return folder / "book.md"


def _settings(parts: list[dict]) -> list[str]:
    """Each parameter that is set, with its value; with its chapters too, if it has several values."""
    values: dict[str, dict[str, list[int]]] = {}
    for part in parts:
        for name, value in part["parameters"].items():
            if name not in DATA_PARAMETERS[:1] and value not in (None, "", {}):
                shown = (
                    f"{len(value)} given" if isinstance(value, dict | list) else json.dumps(value, ensure_ascii=False)
                )
                values.setdefault(name, {}).setdefault(shown, []).append(part["number"])
    return [
        f"{name} = {shown}" + (f" (in {_ranges(numbers)})" if len(each) > 1 else "")
        for name, each in values.items()
        for shown, numbers in each.items()
    ]


def _ranges(numbers: list[int]) -> str:
    firsts = [number for number in numbers if number - 1 not in numbers]
    lasts = [number for number in numbers if number + 1 not in numbers]
    return ", ".join(str(first) if first == last else f"{first}–{last}" for first, last in zip(firsts, lasts))


def _fenced(text: str, kind: str = "") -> str:
    fence = "`" * (3 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence}{kind}\n{text.rstrip()}\n{fence}"
