"""Run a notebook's cells in this process, which is quicker than a kernel, and keep what they show."""

import html
import warnings
from unittest import mock

import nbformat
from support import ROOT

NOTEBOOKS = {path.stem.split("_")[0]: path for path in sorted((ROOT / "notebooks").glob("*.ipynb"))}
CHAPTERS = [key for key in NOTEBOOKS if key.isdecimal()]
QUICK = {"seeds": 2, "rounds": 2, "draws": 12}


def cells_of(key):
    return nbformat.read(NOTEBOOKS[key], 4).cells


def tags(cell):
    return set(cell.metadata.get("tags", []))


class Run:
    """Any warning is an error, since JupyterLab would show it in red."""

    def __init__(self, key, dataset, solutions=False, **parameters):
        self.names, self.shown = {}, {}
        skipped = {"lab-only"} if solutions else {"lab-only", "solution"}
        self.cells = [cell for cell in cells_of(key) if cell.cell_type == "code" and not tags(cell) & skipped]
        for cell in self.cells:
            self.shown[cell.id] = self.execute(cell)
            if "parameters" in tags(cell):
                self.names.update({name: QUICK[name] for name in QUICK if name in self.names}, dataset=dataset)
                self.names.update(parameters)

    def execute(self, cell):
        outputs = []

        def keep(content, metadata=None, **_):
            outputs.append((html.unescape(content.get("text/markdown", "")), metadata or {}))

        with (
            mock.patch("helpers.present.outputs.display", keep),
            mock.patch("IPython.display.display", keep),
            mock.patch("matplotlib.figure.Figure.savefig", lambda *_, **__: None),
            warnings.catch_warnings(action="error"),
        ):
            warnings.simplefilter("ignore", DeprecationWarning)
            warnings.simplefilter("ignore", ResourceWarning)
            exec(compile(cell.source, repr(cell.source[:60]), "exec"), self.names)
        return outputs

    def noted(self, name):
        return [metadata[name] for outputs in self.shown.values() for _, metadata in outputs if name in metadata]

    @property
    def text(self):
        return "\n".join(text for outputs in self.shown.values() for text, _ in outputs)

    @property
    def finding(self):
        (only,) = self.noted("finding")
        return html.unescape(only)

    @property
    def figures(self):
        return {name: value for each in self.noted("figures") for name, value in each.items()}
