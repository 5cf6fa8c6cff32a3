"""Running the notebooks through papermill, each in a kernel of its own, of this very Python."""

import copy
import logging
import os
import signal
import subprocess
import sys
import tempfile
import threading
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path
from typing import Any

import nbformat
import papermill
from jupyter_client.kernelspec import KernelSpec
from jupyter_client.manager import AsyncKernelManager
from jupyter_client.provisioning import LocalProvisioner
from nbclient.util import run_sync
from papermill.translators import PythonTranslator
from tqdm import tqdm

from helpers.checks import InputError
from helpers.report.chapters import Chapter, public, tags
from helpers.report.nursery import KERNEL, Nursery, environment
from helpers.report.prose import tidied

NOT_RUN = {"solution", "lab-only"}
SKIP = "skipped-by-rating-report"
LONGEST_SOCKET_FOLDER = 70  # bytes; a socket's whole path may have about 100


class ChapterError(InputError):
    def __init__(self, chapter: Chapter, cause: Exception, last_words: str) -> None:
        if isinstance(cause, papermill.PapermillExecutionError):
            problem = f"{cause.ename}: {cause.evalue}".removeprefix("InputError: ")
            if chapter.outdated and cause.ename != "InputError":
                problem += (
                    "\nIt was copied from an earlier release, whose helpers have changed. Take new copies with "
                    "--copy-notebooks NEW, carry your edits over, and run them with --notebooks NEW."
                )
        else:
            problem = f"{cause} ({last_words or 'it may have run out of memory'})"
        super().__init__(f"{chapter.path.name} failed. {problem}")


class Launcher(LocalProvisioner):
    """Forks the kernel if it is given a nursery. What the process itself prints goes to `log`."""

    nursery: Nursery | None = None
    log_file: Path

    async def launch_kernel(self, cmd: list[str], **options: Any) -> Any:
        with self.log_file.open("wb") as log:
            if not self.nursery:
                options |= {"stdout": subprocess.DEVNULL, "stderr": log, "env": environment()}
                return await super().launch_kernel(cmd, **options)
        forked = self.nursery.fork(*cmd[len(KERNEL) :], str(self.log_file))
        self.process, self.pid = forked, forked.pid  # type: ignore[assignment]
        return self.connection_info


class OwnKernel(AsyncKernelManager):
    """Ignores registered kernels. Its sockets are files in `private`, off the network, except on Windows."""

    def __init__(self, private: Path, folder: Path, nursery: Nursery | None) -> None:
        sockets = {"transport": "ipc", "ip": str(private / "k")} if os.name == "posix" else {}
        super().__init__(connection_file=str(private / "kernel.json"), **sockets)
        self.command = [*KERNEL, self.connection_file, str(folder.resolve())]
        self.provisioner = self.launcher = Launcher(kernel_spec=self.kernel_spec, parent=self)
        self.launcher.nursery, self.launcher.log_file = nursery, private / "log"

    @property
    def kernel_spec(self) -> KernelSpec:
        return KernelSpec(language="python")

    def format_kernel_cmd(self, extra_arguments: list[str] | None = None) -> list[str]:
        return self.command

    def last_words(self) -> str:
        lines = self.launcher.log_file.read_text("utf-8", "replace").splitlines() if self.launcher.pid else []
        return next((line for line in reversed(lines) if "Error" in line), "")


class Runner:
    """Writes each executed notebook into `folder`. After a failure, `unfinished` names those worth inspecting."""

    def __init__(self, folder: Path, workers: int, nursery: Nursery | None) -> None:
        self.folder, self._workers, self._nursery = folder, workers, nursery
        self.unfinished: list[Path] = []
        self._kernels: set[OwnKernel] = set()
        self._stopping = threading.Event()
        for name in ("papermill", "traitlets"):
            logging.getLogger(name).setLevel(logging.CRITICAL)

    def run(self, chapters: list[Chapter]) -> None:
        cells = sum(map(_is_counted, (cell for chapter in chapters for cell in chapter.notebook.cells)))
        shared = [chapter for chapter in reversed(chapters) if not chapter.alone]  # later chapters take longer
        batches = [shared, *([chapter] for chapter in chapters if chapter.alone)]
        shape = "{desc} {percentage:3.0f}%|{bar:25}| {elapsed}{postfix}"
        with (
            tqdm(desc="Running", total=cells, bar_format=shape, mininterval=1) as bar,
            ThreadPoolExecutor(self._workers) as pool,
        ):
            running: set = set()
            try:
                for batch in batches:
                    running = {pool.submit(self._run_one, chapter, bar) for chapter in batch}
                    while running:
                        done, running = wait(running, 1 if sys.stderr.isatty() else 10, FIRST_EXCEPTION)
                        for future in done:
                            future.result()
                        bar.refresh()
            finally:
                self._stopping.set()
                while running:
                    self._kill_kernels()
                    running = wait(running, 0.2).not_done

    def _kill_kernels(self) -> None:
        for kernel in list(self._kernels):
            if process := kernel.launcher.process:
                with suppress(OSError):
                    process.send_signal(getattr(signal, "SIGKILL", signal.SIGTERM))

    def _run_one(self, chapter: Chapter, bar: tqdm) -> None:
        if self._stopping.is_set():
            return
        output = self.folder / chapter.path.name
        copies = [_to_run(chapter)]  # papermill runs a copy of its own, which a hook adds here
        bar.set_postfix_str(chapter.path.stem, refresh=False)
        hooks = {
            "on_cell_executed": lambda cell, **_: bar.update(_is_counted(cell)),
            "on_notebook_start": lambda notebook: copies.append(notebook),
        }
        options = {"progress_bar": False, "request_save_on_cell_execute": False, "autosave_cell_every": 0}
        too_long = os.name == "posix" and len(tempfile.gettempdirb()) > LONGEST_SOCKET_FOLDER
        with tempfile.TemporaryDirectory(dir="/tmp" if too_long else None, ignore_cleanup_errors=True) as private:
            # A notebook that is wholly the user's starts as it would in JupyterLab, with nothing imported.
            kernel = OwnKernel(Path(private), chapter.path.parent, self._nursery if chapter.of_the_series else None)
            self._kernels.add(kernel)
            try:
                papermill.execute_notebook(
                    copies[0], None, chapter.given, km=kernel, skip_cells_with_tag=SKIP, **hooks, **options
                )
            except Exception as error:
                if not self._stopping.is_set() or not self.unfinished:  # not those that we stopped for its sake
                    self.unfinished.append(output)
                raise ChapterError(chapter, error, kernel.last_words()) from error
            finally:
                self._kernels.discard(kernel)
                if kernel.has_kernel:
                    run_sync(kernel.shutdown_kernel)(now=True)
                output.write_text(nbformat.writes(_to_keep(copies[-1], chapter)) + "\n", "utf-8")


def _is_counted(cell: nbformat.NotebookNode) -> bool:
    return cell.cell_type == "code" and bool(cell.source.strip()) and not tags(cell) & {*NOT_RUN, "injected-parameters"}


def _to_run(chapter: Chapter) -> nbformat.NotebookNode:
    notebook = copy.deepcopy(chapter.notebook)
    notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3", "language": "python"}
    notebook.metadata.pop("widgets", None)  # saved by JupyterLab, with whatever rows they showed
    for cell in notebook.cells:
        if tags(cell) & NOT_RUN:
            cell.metadata.tags.append(SKIP)
    return notebook


def _to_keep(notebook: nbformat.NotebookNode, chapter: Chapter) -> nbformat.NotebookNode:
    """Paths can name their owner, so a report that is passed on holds none."""
    shown = public(chapter.given)
    names = dict.fromkeys(["input_path", "output_path"], chapter.path.name)
    notebook.metadata.papermill = {**notebook.metadata.get("papermill", {}), "parameters": shown, **names}
    for cell in notebook.cells:
        if "injected-parameters" in tags(cell) and shown:
            cell.source = PythonTranslator.codify(shown)
        if SKIP in tags(cell):
            cell.metadata.tags.remove(SKIP)
        if cell.cell_type == "code":
            cell.outputs = tidied(cell.outputs)
    return notebook
