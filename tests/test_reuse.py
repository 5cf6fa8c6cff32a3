"""A chapter is reused only when running it again could change nothing, and an export is never lost or misdated."""

import os
import re
import shutil

import nbformat
import pytest
from click.testing import CliRunner
from command_support import add_notebook, cell, results
from command_support import folder as folder
from support import ROOT, books

from helpers.report import reuse
from helpers.report.chapters import assign, locate_files, read_chapter
from helpers.report.command import main

SERIES = sorted((ROOT / "notebooks").glob("*.ipynb"))


def invoke(*arguments):
    done = CliRunner().invoke(main, arguments)
    assert done.exit_code == 0, done.output
    return done.output


def reused(*more):
    options = "--notebooks own --data mine.csv --items titles.csv --format json --out out"
    said = invoke(*options.split(), *more)
    return re.findall(r"\d+", "".join(re.findall(r"Reused .*", said)))


def test_the_list_of_shipped_notebooks_is_current():
    stale = [path.name for path in SERIES if not reuse.is_as_shipped(read_chapter(path))]
    assert not stale, "If these edits are to ship, run: python -m helpers.report.reuse"


def test_what_is_reused(folder):
    titles = books()[1]
    titles.to_csv("titles.csv", index=False)
    add_notebook(folder, "print('mine')")
    first, third = (shutil.copy(SERIES[number], "own") for number in (0, 2))
    assert reused() == []
    before = results(folder)
    assert reused() == ["1", "3"]
    for name in ("01_naive_baseline", "03_stepwise_lambda"):
        assert results(folder)["chapters"][name] == before["chapters"][name]
    assert reused("-p", "3.penalty", "2") == ["1"]
    os.remove(third)
    os.remove("own/20_mine.ipynb")

    assert reused("--fresh") == []
    titles.assign(Genre="Other").to_csv("titles.csv", index=False)
    assert reused() == []
    books(seed=1)[0].to_csv("mine.csv", index=False)
    assert reused() == []
    with open("out/notebooks/01_naive_baseline.ipynb", "a") as executed:
        executed.write(" ")
    assert reused() == []
    assert reused() == ["1"]

    edited = nbformat.read(first, 4)
    edited.cells.append(cell("print(open('mine.csv').readline())"))
    nbformat.write(edited, first)
    assert reused() == reused() == []


def test_inputs_cover_files_the_package_and_the_libraries(folder, monkeypatch):
    chapter = read_chapter(ROOT / "notebooks/13_recommend.ipynb")
    assign([chapter], [("my_ratings", "mine.csv")])
    locate_files(chapter)
    (folder / "package").mkdir()
    monkeypatch.setattr(reuse, "PACKAGE", folder / "package")
    monkeypatch.syspath_prepend(folder)
    seen = [reuse.inputs([chapter], {})]
    assert reuse.inputs([chapter], {}) in seen
    for name in ("mine.csv", "package/model.py", "numpy-99.dist-info"):
        (folder / name).write_text("changed")
        assert reuse.inputs([chapter], {}) not in seen
        seen.append(reuse.inputs([chapter], {}))


@pytest.fixture
def brief(folder):
    parameters = cell("dataset = 'sample'\nseed = 1\nexport = None\npairs = None", "parameters")
    code = """for name in ["recommendations.csv", "model.model", *["predictions.csv"] * bool(pairs)] if export else []:
    with open(f"{export}/{name}", "w") as file:
        file.write(f"seed {seed}")"""
    options = add_notebook(folder, parameters, code, name="brief.ipynb")
    return lambda *more: invoke(*options, "--brief", "--data", "mine.csv", "--format", "json", *more)


def test_an_export_is_private_and_stays_only_with_its_own_report(folder, brief):
    brief("--export", "-p", "pairs", str(folder / "mine.csv"))
    assert set(results(folder)["exports"]) == {"recommendations.csv", "model.model", "predictions.csv"}
    if os.name == "posix":
        assert {(folder / "out" / name).stat().st_mode & 0o777 for name in results(folder)["exports"]} == {0o600}
    for name in ("results.json", "notebooks/brief.ipynb"):
        assert folder.name not in (folder / "out" / name).read_text("utf-8")

    (folder / "out/model.model").write_text("updated since")
    assert "moved to" in brief("--export")
    assert [path.name for path in folder.glob("out/earlier-export-*/*")] == ["predictions.csv"]
    assert [path.read_text("utf-8") for path in folder.glob("out/model.edited-*")] == ["updated since"]

    assert "moved to" not in brief()
    assert (folder / "out/recommendations.csv").exists()
    assert set(results(folder)["exports"]) == {"recommendations.csv", "model.model"}

    assert "moved to" in brief("--seed", "2")
    assert not results(folder)["exports"]
    assert not (folder / "out/recommendations.csv").exists()
    assert next(folder.glob("out/earlier-export-*/recommendations.csv")).read_text("utf-8") == "seed 1"
