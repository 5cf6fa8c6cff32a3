"""When a chapter's last run can stand for a new one.

Only a notebook that is exactly as we shipped it qualifies, as only then do we know all that it reads. After editing
the series, `python -m helpers.report.reuse` records it anew.
"""

import hashlib
import json
import os
import platform
import sys
from pathlib import Path
from typing import Any

from helpers.report.chapters import Chapter, built_in_folder, public, read_chapter, tags

PACKAGE = Path(__file__).parents[1]
SHIPPED = Path(__file__).with_name("shipped.json")


def digest(*parts: Any) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()


def digest_of_file(path: Path) -> str:
    if path.is_dir():
        return digest(*((each.name, digest_of_file(each)) for each in sorted(path.iterdir())))
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def is_as_shipped(chapter: Chapter) -> bool:
    return json.loads(SHIPPED.read_bytes()).get(chapter.path.name) == _content(chapter)


def inputs(chapters: list[Chapter], contents: dict[str, str]) -> dict[str, str]:
    """For each notebook's name, a digest of all that its results depend on. `contents` has one for each data set."""
    # An installed library has a folder that is named with its version.
    folders = [folder for folder in sys.path if os.path.isdir(folder)]
    libraries = sorted(name for folder in folders for name in os.listdir(folder) if name.endswith("-info"))
    package = [digest_of_file(path) for path in sorted(PACKAGE.rglob("*.py"))]
    software = digest(sys.version, platform.machine(), libraries, package)
    found = {}
    for chapter in chapters:
        values = public({name: value for name, value in chapter.values.items() if name != "export"})
        files = [digest_of_file(path) for path in map(Path, chapter.files().values()) if path.is_absolute()]
        found[chapter.path.name] = digest(software, _content(chapter), values, files, contents.get(chapter.data))
    return found


def reusable(chapter: Chapter, wanted: str, out: Path, last: dict[str, Any]) -> bytes | None:
    """The executed notebook from the last report in `out`, if it had these inputs and nobody has touched it since."""
    name = f"notebooks/{chapter.path.name}"
    try:
        notebook = (out / name).read_bytes()
        record = last["chapters"][chapter.path.stem]
        same = record["inputs"] == wanted and not (record["parameters"].get("export") or chapter.values.get("export"))
        whole = hashlib.sha256(notebook).hexdigest() == last["files"][name]
    except (OSError, KeyError, TypeError):
        return None
    return notebook if same and whole and is_as_shipped(chapter) else None


def _content(chapter: Chapter) -> str:
    """Running a notebook in JupyterLab and saving it does not change this."""
    cells = [
        (cell.cell_type, cell.source, sorted(tags(cell)), bool(cell.metadata.get("jupyter", {}).get("source_hidden")))
        for cell in chapter.notebook.cells
        if cell.source.strip()
    ]
    return digest(cells, sorted(chapter.about.items()))


if __name__ == "__main__":
    series = {path.name: _content(read_chapter(path)) for path in sorted(built_in_folder().glob("*.ipynb"))}
    SHIPPED.write_text(json.dumps(series, indent=1) + "\n", "utf-8")
