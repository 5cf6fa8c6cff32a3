"""results.json: what the executed notebooks recorded."""

import platform
from importlib.metadata import version
from typing import Any

import nbformat

from helpers.checks import InputError
from helpers.report.chapters import Chapter

GENERATOR = "rating-report"
LIBRARIES = "rating-report numpy scipy pandas numba pyarrow matplotlib seaborn papermill nbconvert typst"


def collect(
    chapters: list[Chapter], notebooks: list[nbformat.NotebookNode], checked: dict[tuple, dict]
) -> dict[str, Any]:
    """`checked` describes each chapter's data as it was before the run."""
    data: dict[str, dict] = {}
    records = {}
    for chapter, notebook in zip(chapters, notebooks):
        notes = [output.get("metadata", {}) for cell in notebook.cells for output in cell.get("outputs", [])]
        used = next((note["data"] for note in notes if "data" in note), None)
        if used and used != checked.get(chapter.data, used):
            raise InputError(f"{chapter.data[0]} changed while the report was being made. Run it again.")
        if used:
            data.setdefault(used["fingerprint"], {**used, "chapters": []})["chapters"].append(chapter.number)
        records[chapter.path.stem] = {
            "number": chapter.number,
            "parameters": chapter.public(chapter.defaults | chapter.given),
            "finding": next((note["finding"] for note in notes if "finding" in note), None),
            "figures": {name: value for note in notes for name, value in note.get("figures", {}).items()},
            "seconds": notebook.metadata.papermill.duration,
        }
    versions = {"python": platform.python_version()} | {name: version(name) for name in LIBRARIES.split()}
    return {"generator": GENERATOR, "format": 1, "data": list(data.values()), "versions": versions, "chapters": records}
