"""One notebook, set as the report sets it: for `jupyter nbconvert --to report_pdf` and JupyterLab's menu."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from nbconvert.exporters import Exporter
from nbformat import NotebookNode
from traitlets import Enum, default


class ReportPDF(Exporter):
    export_from_notebook = "Report PDF"
    output_mimetype = "application/pdf"
    code = Enum(
        ["none", "method", "all"],
        None,
        allow_none=True,
        help="Which cells to print. By default those tagged method, or all if none is.",
    ).tag(config=True)

    @default("file_extension")
    def _extension(self) -> str:
        return ".pdf" if self.output_mimetype == "application/pdf" else ".html"

    def from_notebook_node(self, nb: NotebookNode, resources: Any = None, **options: Any) -> Any:
        # Here, as JupyterLab loads every exporter whenever it opens.
        from helpers.report import typeset
        from helpers.report.chapters import Chapter, tags
        from helpers.report.manuscript import Design, write_manuscript
        from helpers.report.prose import References
        from helpers.report.results import noted

        notebook, resources = super().from_notebook_node(nb, resources, **options)
        about = resources["metadata"]
        chapter = Chapter(Path(about.get("path") or ".", f"{about['name']}.ipynb"), notebook, {})
        has_methods = any("method" in tags(cell) for cell in notebook.cells)
        kind, code = ("brief", "none") if about["name"] == "brief" else ("notebook", "method" if has_methods else "all")
        results = {"data": noted(notebook, "data") if chapter.number is None else []}
        typeset.check(pdf=self.file_extension == ".pdf")
        with TemporaryDirectory() as folder:
            target, design = Path(folder, f"report{self.file_extension}"), Design(kind, self.code or code)
            typeset.write(write_manuscript(Path(folder), [chapter], [notebook], results, design, References()), target)
            content = target.read_bytes() if target.suffix == ".pdf" else target.read_text("utf-8")
        resources.pop("outputs", None)  # or JupyterLab would send a zip
        return content, resources


class ReportHTML(ReportPDF):
    export_from_notebook = "Report HTML"
    output_mimetype = "text/html"
