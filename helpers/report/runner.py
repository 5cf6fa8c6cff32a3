"""Running the notebooks through papermill, each in a fresh kernel of this very Python."""

import copy
import logging
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import nbformat
import papermill
from jupyter_client.kernelspec import KernelSpec
from jupyter_client.manager import AsyncKernelManager
from nbclient.util import run_sync
from papermill.translators import PythonTranslator
from tqdm import tqdm

from helpers.report.chapters import Chapter


class ChapterError(Exception):
    def __init__(self, chapter: Chapter, cause: Exception) -> None:
        is_cell = isinstance(cause, papermill.PapermillExecutionError)
        problem = f"{cause.ename}: {cause.evalue}" if is_cell else f"{cause} (it may have run out of memory)"  # type: ignore[attr-defined]
        super().__init__(f"{chapter.path.name} failed. {problem.removeprefix('InputError: ')}")


class OwnKernel(AsyncKernelManager):
    """Ignores registered kernels, and any helpers.py in the working folder."""

    @property
    def kernel_spec(self) -> KernelSpec:
        options = ["--InteractiveShellApp.ignore_cwd=True", "--HistoryManager.enabled=False"]
        return KernelSpec(
            argv=[sys.executable, "-P", "-m", "ipykernel_launcher", "-f", "{connection_file}", *options],
            language="python",
        )

    async def start_kernel(self, **options: Any) -> None:  # type: ignore[override]
        await super().start_kernel(**options, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


class Runner:
    """Writes each executed notebook into `folder`. After a failure, `unfinished` names those worth inspecting."""

    def __init__(self, folder: Path, workers: int) -> None:
        self.folder, self._workers = folder, workers
        self.unfinished: list[Path] = []
        self._kernels: set[OwnKernel] = set()
        self._stopping = threading.Event()
        for name in ("papermill", "traitlets"):
            logging.getLogger(name).setLevel(logging.CRITICAL)

    def run(self, chapters: list[Chapter]) -> None:
        cells = sum(cell.cell_type == "code" for chapter in chapters for cell in chapter.notebook.cells)
        shared = sorted((chapter for chapter in chapters if not chapter.alone), key=lambda chapter: -chapter.number)
        batches = [shared, *([chapter] for chapter in chapters if chapter.alone)]  # later chapters take longer
        shape = "{desc} {percentage:3.0f}%|{bar:25}| {elapsed}{postfix}"
        with (
            tqdm(desc="Chapters", total=cells, bar_format=shape, mininterval=1) as bar,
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
            if pid := getattr(kernel.provisioner, "pid", None):
                with suppress(OSError):
                    os.kill(pid, getattr(signal, "SIGKILL", signal.SIGTERM))

    def _run_one(self, chapter: Chapter, bar: tqdm) -> None:
        if self._stopping.is_set():
            return
        output = self.folder / chapter.path.name
        copies = [copy.deepcopy(chapter.notebook)]  # papermill runs a copy of its own, which a hook adds here
        copies[0].metadata.kernelspec = {"name": "python3", "display_name": "Python 3", "language": "python"}
        bar.set_postfix_str(chapter.path.stem, refresh=False)

        def count(cell: nbformat.NotebookNode, **_: Any) -> None:
            bar.update("injected-parameters" not in cell.metadata.get("tags", []))

        with TemporaryDirectory() as private:
            # Sockets in a private folder keep the kernel's traffic off the network. Windows has only TCP.
            sockets = {"transport": "ipc", "ip": f"{private}/k"} if os.name == "posix" else {}
            kernel = OwnKernel(connection_file=f"{private}/kernel.json", **sockets)
            self._kernels.add(kernel)
            hooks = {"on_cell_executed": count, "on_notebook_start": lambda notebook: copies.append(notebook)}
            options = {"progress_bar": False, "request_save_on_cell_execute": False, "autosave_cell_every": 0}
            try:
                papermill.execute_notebook(copies[0], None, chapter.given, km=kernel, **hooks, **options)
            except Exception as error:
                if not self._stopping.is_set() or not self.unfinished:  # not those that we stopped for its sake
                    self.unfinished.append(output)
                raise ChapterError(chapter, error) from error
            finally:
                self._kernels.discard(kernel)
                if kernel.has_kernel:
                    run_sync(kernel.shutdown_kernel)(now=True)
                nbformat.write(_without_paths(copies[-1], chapter), output)


def _without_paths(notebook: nbformat.NotebookNode, chapter: Chapter) -> nbformat.NotebookNode:
    """Paths can name their owner, so a report that is passed on holds none. Warnings go too, as they quote paths."""
    shown = chapter.public(chapter.given)
    names = dict.fromkeys(["input_path", "output_path"], chapter.path.name)
    notebook.metadata.papermill = {**notebook.metadata.get("papermill", {}), "parameters": shown, **names}
    for cell in notebook.cells:
        if "injected-parameters" in cell.metadata.get("tags", []):
            cell.source = PythonTranslator.codify(shown)
        if cell.cell_type == "code":
            cell.outputs = [output for output in cell.outputs if output.get("name") != "stderr"]
    return notebook
