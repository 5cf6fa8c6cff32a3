"""results.json: what the executed notebooks recorded."""

import platform
from importlib.metadata import version
from typing import Any

import nbformat

from helpers.checks import InputError
from helpers.report.chapters import Chapter, public
from helpers.report.prose import References, as_text

GENERATOR = "rating-report"
LIBRARIES = "rating-report numpy scipy pandas numba pyarrow matplotlib seaborn papermill nbconvert typst"


def noted(notebook: nbformat.NotebookNode, kind: str) -> list[Any]:
    """What a notebook's outputs carry in their metadata under one name, such as "finding"."""
    notes = (output.get("metadata", {}) for cell in notebook.cells for output in cell.get("outputs", []))
    return [note[kind] for note in notes if note.get(kind)]


def collect(
    chapters: list[Chapter],
    notebooks: list[nbformat.NotebookNode],
    checked: dict[str, dict],
    inputs: dict[str, str],
    references: References,
) -> dict[str, Any]:
    """`checked` describes each chapter's data as it was before the run."""
    data: list[dict] = []
    numbers: list[list[int]] = []
    records = {}
    for chapter, notebook in zip(chapters, notebooks):
        used = next(iter(noted(notebook, "data")), None)
        if used and used != checked.get(chapter.data, used):
            raise InputError(f"{chapter.values['dataset']} changed while the report was being made. Run it again.")
        if used := used or checked.get(chapter.data):
            if used not in data:
                data.append(used)
                numbers.append([])
            numbers[data.index(used)] += [] if chapter.number is None else [chapter.number]
        finding = next(iter(noted(notebook, "finding")), None)
        records[chapter.path.stem] = {
            "number": chapter.number,
            "parameters": public(chapter.values | _merged(noted(notebook, "used"))),
            "finding": finding and as_text(references.resolve(finding)),
            "figures": _merged(noted(notebook, "figures")),
            "seconds": notebook.metadata.papermill.duration,
            "inputs": inputs.get(chapter.path.name),
        }
    return {
        "generator": GENERATOR,
        "format": 1,
        "data": [{**each, "chapters": its} for each, its in zip(data, numbers)],
        "versions": {"python": platform.python_version()} | {name: version(name) for name in LIBRARIES.split()},
        "chapters": records,
    }


def _merged(mappings: list[dict]) -> dict[str, Any]:
    return {name: value for mapping in mappings for name, value in mapping.items()}
