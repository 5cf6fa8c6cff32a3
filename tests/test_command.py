"""The command refuses early, and loses and leaks nothing."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time

import nbformat
import psutil
import pytest
from bs4 import BeautifulSoup
from click.testing import CliRunner
from support import COMMAND, ROOT, books, pdf_text, run

from helpers.report.command import main

NASTY = [
    "<script>alert(1)</script>",
    "$9.99 or $5",
    "#let x",
    "*a*_b_",
    "=1+1",
    "+ 1. - x... / y",
    "a|b [c](d) @e `f` \\g",
    'it\'s "so" -- & ~x',
]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    books()[0].to_csv(tmp_path / "mine.csv", index=False)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def add_notebook(folder, *code, name="20_mine.ipynb"):
    (folder / "own").mkdir(exist_ok=True)
    cells = [nbformat.v4.new_markdown_cell("# My chapter"), *map(nbformat.v4.new_code_cell, code)]
    nbformat.write(nbformat.v4.new_notebook(cells=cells), folder / "own" / name)
    return "--notebooks", "own", "--out", "out"


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and ".failed-" not in path.name}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("-p sede 1", "Did you mean 'seed'"),
        ("-p test_share 1.5", "test_share must be a number above 0 and below 1"),
        ("--seed one", "seed must be a whole number"),
        ("-p my_ratings 5", "my_ratings must be a mapping"),
        ("-p 1.rank 5", "no parameter 'rank'"),
        ("--chapters 3-99", "not a chapter or a range"),
        ("--format docx", "no format 'docx'"),
        ("--data nine.csv", "nine.csv: there is no such file"),
        ("--data mine.csv --full", "Choose one"),
        ("--data mine.csv --items titles.csv", "titles.csv: there is no such file"),
        ("--data few.csv", "few.csv: 2 ratings are too few"),
        ("--data mine.csv --out mine.csv", "cannot be written"),
        ("--data mine.csv --out .", "report.pdf is in the way"),
    ],
)
def test_refusals(folder, arguments, message):
    (folder / "few.csv").write_text("1,1,3\n2,1,4\n")
    (folder / "report.pdf").write_text("someone's own")
    result = CliRunner().invoke(main, arguments.split())
    assert (result.exit_code, type(result.exception)) == (1, SystemExit)
    assert message in result.output
    assert "Chapters" not in result.output
    assert (folder / "report.pdf").read_text() == "someone's own"


def test_users_text_stays_text_and_no_path_leaks(folder):
    ratings, titles = books(items=len(NASTY) + 2, density=0.8)
    titles["Title"] = [*NASTY, "One", "Two"]
    titles["Genre"] = NASTY[1]
    ratings.to_csv(folder / "$x$ <b>.csv", index=False)
    titles.to_csv(folder / "titles.csv", index=False)
    kernel = folder / "jupyter" / "kernels" / "python3"
    kernel.mkdir(parents=True)
    (kernel / "kernel.json").write_text('{"argv": ["false"], "display_name": "Broken", "language": "python"}')
    data = "--data", folder / "$x$ <b>.csv", "--items", folder / "titles.csv", "--out", folder / "out"
    environment = os.environ | {"JUPYTER_PATH": str(folder / "jupyter")}
    done = run(*data, "--chapters", "1,13", "-p", "my_ratings", '{"One": 9}', cwd=folder, env=environment)
    assert done.returncode == 0, done.stderr
    page, pdf = (
        BeautifulSoup((folder / "out/report.html").read_text(), "html.parser"),
        pdf_text(folder / "out/report.pdf"),
    )
    assert not page.script
    for text in [*NASTY, "$x$ <b>"]:
        assert text in page.get_text()
        assert text.replace(" ", "") in pdf.replace(" ", "")
    assert f">{NASTY[1]}</text>" in (folder / "out/notebooks/01_naive_baseline.ipynb").read_text()
    for content in contents(folder / "out").values():
        assert not any(str(path).encode() in content for path in (folder, ROOT, sys.prefix))


def test_a_users_notebook_joins_and_a_failure_keeps_the_old_report(folder):
    options = add_notebook(folder, "import pandas as pd; print('hello'); pd.DataFrame({'cost': ['$1 or $2']})")
    assert run(*options, cwd=folder).returncode == 0
    assert all(text in pdf_text(folder / "out/report.pdf") for text in ["20. My chapter", "hello", "$1 or $2"])
    before = contents(folder / "out")
    failed = run(*add_notebook(folder, "1 / 0"), cwd=folder)
    assert failed.returncode == 1
    assert "20_mine.ipynb failed. ZeroDivisionError" in failed.stderr
    assert "Traceback" not in failed.stderr
    assert contents(folder / "out") == before
    assert "ZeroDivisionError" in next(folder.glob("out/20_mine.failed-*.ipynb")).read_text()


@pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")
@pytest.mark.parametrize("stop", ["SIGINT", "SIGTERM"])
def test_an_interrupted_run_leaves_no_kernel(folder, stop):
    options = add_notebook(folder, "import time; open('started', 'w').close(); time.sleep(600)")
    with subprocess.Popen([*COMMAND, *options], stderr=subprocess.PIPE, text=True) as process:
        while not (folder / "started").exists() and process.poll() is None:
            time.sleep(0.1)
        kernels = psutil.Process(process.pid).children(recursive=True)
        process.send_signal(getattr(signal, stop))
        assert "Traceback" not in process.communicate(timeout=60)[1]
    assert kernels
    assert process.returncode == 1
    assert not any(kernel.is_running() for kernel in kernels)
    assert [path.name.split("-")[0] for path in folder.glob("out/[!.]*")] == ["20_mine.failed"]
    assert not list(folder.glob("out/.making*"))


def test_two_runs_at_once_leave_one_whole_report_and_spare_other_files(folder):
    options = (*add_notebook(folder, "import os; print('run', os.getpid())"), "--format", "html")
    (folder / "out/notebooks").mkdir(parents=True)
    (folder / "out/notebooks/notes.txt").write_text("mine")
    runs = [
        subprocess.Popen([*COMMAND, *options], stderr=subprocess.DEVNULL, stdout=subprocess.DEVNULL) for _ in range(2)
    ]
    assert [process.wait() for process in runs] == [0, 0]
    executed = folder / "out/notebooks/20_mine.ipynb"
    assert nbformat.read(executed, 4).cells[-1].outputs[0].text.strip() in (folder / "out/report.html").read_text()
    executed.write_text("my edits")
    assert run(*options, cwd=folder).returncode == 0
    assert sorted(path.read_text() for path in folder.glob("out/notebooks/*") if path != executed) == [
        "mine",
        "my edits",
    ]
    assert set(json.loads((folder / "out/results.json").read_text())["files"]) == {
        "report.html",
        "notebooks/20_mine.ipynb",
    }


def test_copying_the_notebooks_never_overwrites(folder):
    assert CliRunner().invoke(main, ["--copy-notebooks", "copy"]).exit_code == 0
    assert len(list(folder.glob("copy/*.ipynb"))) == 13
    assert "exists already" in CliRunner().invoke(main, ["--copy-notebooks", "copy"]).output


def test_plain_papermill_refuses_a_mistyped_parameter(folder):
    shutil.copy(ROOT / "notebooks/01_naive_baseline.ipynb", "in.ipynb")
    done = subprocess.run(
        [sys.executable, "-m", "papermill", "in.ipynb", "out.ipynb", "-p", "sede", "2"], capture_output=True, text=True
    )
    assert done.returncode
    assert "Did you mean 'seed'" in done.stderr
