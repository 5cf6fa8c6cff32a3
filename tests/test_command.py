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
from command_support import add_notebook, cell, contents, is_alive, results
from command_support import folder as folder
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


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("-p sede 1", "Did you mean 'seed'"),
        ("-p test_share 1.5", "test_share must be a number above 0 and below 1"),
        ("--seed one", "seed must be a whole number"),
        ("-p my_ratings 5", "my_ratings must be"),
        ("-p 1.rank 5", "no parameter 'rank'"),
        ("--chapters 3-99", "not a chapter or a range"),
        ("--format docx", "no format 'docx'"),
        ("--data nine.csv", "nine.csv: there is no such file"),
        ("--data mine.csv --full", "Choose one"),
        ("--data mine.csv --items titles.csv", "titles.csv: there is no such file"),
        ("--data few.csv", "few.csv: 2 ratings are too few"),
        ("--data mine.csv --out mine.csv", "cannot be written"),
        ("--code some", "no choice of code 'some'"),
        ("--export", "--export goes with --brief"),
        ("--no-solutions", "goes with --copy-notebooks"),
        ("--brief --chapters 1", "The brief has no chapters"),
        ("--brief -p export here", "Use --export"),
        ("--brief -p pairs mine.csv", "Add --export"),
        ("--brief --export -p pairs nine.csv", "pairs: there is no file nine.csv"),
        ("-p my_ratings nine.csv", "my_ratings: there is no file nine.csv"),
        ("--data mine.csv --scale 5", "scale"),
        ("--data mine.csv --scale NaN", "scale"),
        ("--data mine.csv --encoding klingon", "klingon"),
        ("--data mine.csv --out .", "report.pdf is in the way"),
    ],
)
def test_refusals(folder, arguments, message):
    (folder / "few.csv").write_text("1,1,3\n2,1,4\n")
    (folder / "report.pdf").write_text("someone's own")
    result = CliRunner().invoke(main, arguments.split())
    assert (result.exit_code, type(result.exception)) == (1, SystemExit)
    assert message in result.output
    assert "Running" not in result.output
    assert (folder / "report.pdf").read_text("utf-8") == "someone's own"


def test_users_text_stays_text_and_no_path_leaks(folder):
    ratings, titles = books(items=len(NASTY) + 2, density=0.8)
    titles["Title"] = [*NASTY, "One", "Two"]
    titles["Genre"] = NASTY[1]
    ratings.to_csv(folder / "$x$ [b]#.csv", index=False)
    titles.to_csv(folder / "titles.csv", index=False)
    kernel = folder / "jupyter" / "kernels" / "python3"
    kernel.mkdir(parents=True)
    (kernel / "kernel.json").write_text('{"argv": ["false"], "display_name": "Broken", "language": "python"}')
    data = "--data", folder / "$x$ [b]#.csv", "--items", folder / "titles.csv", "--out", folder / "out"
    cover = "--title", NASTY[0], "--author", NASTY[7], "--note", NASTY[6]
    environment = os.environ | {"JUPYTER_PATH": str(folder / "jupyter")}
    done = run(*data, *cover, "--chapters", "1,13", "-p", "my_ratings", '{"One": 9}', cwd=folder, env=environment)
    assert done.returncode == 0, done.stderr
    page, pdf = (
        BeautifulSoup((folder / "out/report.html").read_text("utf-8"), "html.parser"),
        pdf_text(folder / "out/report.pdf"),
    )
    assert len(page.select("script")) == 1  # our own
    assert page.title.text == NASTY[0]
    for text in [*NASTY, "$x$ [b]#"]:
        assert text in page.get_text()
        assert text.replace(" ", "") in pdf.replace(" ", "")
    assert f">{NASTY[1]}</text>" in (folder / "out/notebooks/01_naive_baseline.ipynb").read_text("utf-8")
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
    assert "ZeroDivisionError" in next(folder.glob("out/20_mine.failed-*.ipynb")).read_text("utf-8")


@pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")
@pytest.mark.parametrize("stop", ["SIGINT", "SIGTERM"])
@pytest.mark.parametrize("about", [{}, {"study": "movielens"}], ids=["fresh", "forked"])
def test_an_interrupted_run_leaves_no_kernel(folder, stop, about):
    options = add_notebook(folder, "import time; open('started', 'w').close(); time.sleep(600)", **about)
    with subprocess.Popen([*COMMAND, *options], stderr=subprocess.PIPE, text=True) as process:
        while not (folder / "started").exists() and process.poll() is None:
            time.sleep(0.1)
        kernels = psutil.Process(process.pid).children(recursive=True)
        process.send_signal(getattr(signal, stop))
        assert "Traceback" not in process.communicate(timeout=60)[1]
    assert kernels
    assert process.returncode == 1
    assert not any(map(is_alive, kernels))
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
    assert nbformat.read(executed, 4).cells[-1].outputs[0].text.strip() in (folder / "out/report.html").read_text(
        "utf-8"
    )
    executed.write_text("my edits")
    assert run(*options, cwd=folder).returncode == 0
    assert sorted(path.read_text("utf-8") for path in folder.glob("out/notebooks/*") if path != executed) == [
        "mine",
        "my edits",
    ]
    assert set(json.loads((folder / "out/results.json").read_text("utf-8"))["files"]) == {
        "report.html",
        "notebooks/20_mine.ipynb",
    }


def test_copying_the_notebooks_never_overwrites(folder):
    assert CliRunner().invoke(main, ["--copy-notebooks", "copy"]).exit_code == 0
    assert len(list(folder.glob("copy/*.ipynb"))) == 16
    assert "exists already" in CliRunner().invoke(main, ["--copy-notebooks", "copy"]).output


def test_solutions_can_be_left_out_of_the_copies(folder):
    assert CliRunner().invoke(main, ["--copy-notebooks", "class", "--no-solutions"]).exit_code == 0
    left_out = 0
    for path in (ROOT / "notebooks").glob("*.ipynb"):
        whole, copy = nbformat.read(path, 4).cells, nbformat.read(folder / "class" / path.name, 4).cells
        assert copy == [each for each in whole if "solution" not in each.metadata.get("tags", [])]
        left_out += len(whole) - len(copy)
    assert left_out >= 30


def test_what_runs_and_what_is_kept(folder):
    secret = cell("print('row', 'of data')", "lab-only")
    secret.outputs = [nbformat.v4.new_output("stream", text="saved in JupyterLab")]
    bar = "print('\\rFitting 50%', end='\\r   \\r'); print('done')"
    options = add_notebook(folder, "from beside import answer; answer", secret, cell("1 / 0", "solution"), bar)
    (folder / "own/beside.py").write_text("answer = 6 * 7")
    (folder / "own/helpers.py").write_text("raise SystemExit('the wrong helpers')")
    done = run(*options, "--format", "json", cwd=folder)
    assert done.returncode == 0, done.stderr
    assert set(results(folder)["files"]) == {"notebooks/20_mine.ipynb"}
    _, first, secret, solution, last = nbformat.read(folder / "out/notebooks/20_mine.ipynb", 4).cells
    assert first.outputs[0].data["text/plain"] == "42"
    assert (secret.outputs, solution.outputs, solution.metadata.tags) == ([], [], ["solution"])
    assert "".join(output.text for output in last.outputs) == "done\n"


def test_chapters_share_nothing(folder):
    code = """import numpy as np, helpers as h
from helpers import present as show
show.record(seen=hasattr(h, "mark"), chance=np.random.random())
h.mark = True"""
    for number in (20, 21, 22):
        options = add_notebook(folder, code, name=f"{number}_mine.ipynb", study="movielens")
    assert run(*options, "--format", "json", cwd=folder).returncode == 0
    figures = [chapter["figures"] for chapter in results(folder)["chapters"].values()]
    assert not any(each["seen"] for each in figures)
    assert len({each["chance"] for each in figures}) == 3


@pytest.mark.parametrize("about", [{}, {"study": "movielens"}], ids=["fresh", "forked"])
def test_a_kernel_that_dies_is_reported(folder, about):
    done = run(*add_notebook(folder, "import os; os._exit(1)", **about), "--format", "json", cwd=folder)
    assert done.returncode == 1
    assert "20_mine.ipynb failed. Kernel died (it may have run out of memory)" in done.stderr


def test_reading_options_reach_the_chapters_and_the_cover(folder):
    text = "кто;а;б;в\n" + "".join(f"чтец{n};{n % 5 + 1};{n % 3 + 1};{n % 4 + 1 if n else 99}\n" for n in range(40))
    (folder / "wide.csv").write_bytes(text.encode("cp1251"))
    (folder / "names.csv").write_bytes("x,y\nа,Первая\nб,Вторая\nв,Третья\n".encode("cp1251"))
    reading = "--data wide.csv --wide --encoding cp1251 --scale 1,5 --items names.csv --item-columns item=x,title=y"
    done = run(*reading.split(), "--chapters", 1, "--format", "html", "--out", "out", cwd=folder)
    assert done.returncode == 0, done.stderr
    (data,) = results(folder)["data"]
    assert (data["ratings"], data["users"], data["items"], data["outside_left_out"]) == (119, 40, 3, 1)
    cover = BeautifulSoup((folder / "out/report.html").read_text("utf-8"), "html.parser").select_one(".cover").text
    assert data["how_read"]
    for line in data["how_read"]:
        assert line in cover
        assert line in done.stderr.partition("Running")[0]
    assert "GroupLens" not in cover


def test_a_copy_from_the_first_release_is_told_how_to_catch_up(folder):
    parameters = cell("dataset = 'sample'\nitems = None\ncolumns = None\ndate_order = None", "parameters")
    options = add_notebook(folder, parameters, "import helpers.data.named", name="06_filmtrust_svd.ipynb")
    options += ("--movielens", "nine.csv", "--filmtrust", "mine.csv", "--format", "json")
    assert "Take new copies with --copy-notebooks" in run(*options, cwd=folder).stderr
    refused = CliRunner().invoke(main, [*options[:4], "--data", "mine.csv", "--scale", "1,10"])
    assert "has no parameter named scale" in refused.output


def test_plain_papermill_refuses_a_mistyped_parameter(folder):
    shutil.copy(ROOT / "notebooks/01_naive_baseline.ipynb", "in.ipynb")
    done = subprocess.run(
        [sys.executable, "-m", "papermill", "in.ipynb", "out.ipynb", "-p", "sede", "2"], capture_output=True, text=True
    )
    assert done.returncode
    assert "Did you mean 'seed'" in done.stderr
