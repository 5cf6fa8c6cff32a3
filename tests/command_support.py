"""Small notebooks, and a folder to run the command in."""

import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import nbformat
import psutil
import pytest
from support import ROOT, books


@pytest.fixture
def folder(tmp_path, monkeypatch):
    books()[0].to_csv(tmp_path / "mine.csv", index=False)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def cell(source, *tags):
    return nbformat.v4.new_code_cell(source, metadata={"tags": list(tags)})


def notebook(*cells, heading="# My chapter", **about):
    cells = [nbformat.v4.new_markdown_cell(heading), *(cell(each) if isinstance(each, str) else each for each in cells)]
    return nbformat.v4.new_notebook(cells=cells, metadata={"rating_report": about})


def add_notebook(folder, *cells, name="20_mine.ipynb", **about):
    """Returns the options that run it."""
    (folder / "own").mkdir(exist_ok=True)
    nbformat.write(notebook(*cells, **about), folder / "own" / name)
    return "--notebooks", "own", "--out", "out"


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and ".failed-" not in path.name}


def results(folder):
    return json.loads((folder / "out/results.json").read_text("utf-8"))


def is_alive(process):
    """After a moment in which to die."""
    with suppress(psutil.NoSuchProcess):
        for _ in range(50):
            if process.status() == psutil.STATUS_ZOMBIE or not psutil.wait_procs([process], 0.1)[1]:
                return False
        return True
    return False


@contextmanager
def jupyterlab(folder):
    """JupyterLab as `make lab` starts it, but offline. Gives the server's description, with its url and token."""
    options = """--no-browser --allow-root --ip=127.0.0.1 --port=0 --expose-app-in-browser --LabApp.news_url=None
        --LabApp.extension_manager=readonly --LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"""
    command = [sys.executable, "-m", "jupyterlab", "--config", ROOT / "helpers/report/lab.json", *options.split()]
    private = {f"JUPYTER_{name}_DIR": str(folder / name) for name in ["RUNTIME", "CONFIG"]}
    with subprocess.Popen(command, cwd=folder, env=os.environ | private, stderr=subprocess.DEVNULL) as process:
        try:
            while not list(folder.glob("RUNTIME/jpserver-*-open.html")):
                assert process.poll() is None
                time.sleep(0.2)
            yield json.loads(next(folder.glob("RUNTIME/jpserver-*.json")).read_text("utf-8"))
        finally:
            process.terminate()
