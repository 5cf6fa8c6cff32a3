"""The default report, made once and read back."""

import json
import re

import nbformat
import pytest
from bs4 import BeautifulSoup
from support import ROOT, pdf_text, reference, run

R = reference("sample")
NOTEBOOKS = sorted((ROOT / "notebooks").glob("[0-9]*.ipynb"))


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    (folder / "helpers.py").write_text("raise SystemExit('the wrong helpers')")
    done = run(cwd=folder)
    assert done.returncode == 0, done.stderr
    assert "warn" not in done.stderr.lower()
    return folder / "reports" / "sample"


@pytest.fixture(scope="module")
def chapters(out):
    return {
        chapter["number"]: chapter
        for chapter in json.loads((out / "results.json").read_text("utf-8"))["chapters"].values()
    }


def test_results_match_r(chapters):
    figures = {number: chapter["figures"] for number, chapter in chapters.items()}
    rows = [
        "naive",
        "movie_effect_na_rm",
        "movie_and_user",
        "lambda_3",
        "lambda_hundredths",
        "lambda_integer",
        "hard_pruned",
    ]
    expected = [*(R["rmse_table"][row] for row in rows), R["final"]["test_rmse"]]
    assert [row["Study’s way"] for row in figures[4]["results"]] == pytest.approx(expected, abs=1e-9)
    assert (figures[1]["edx_rows"], figures[2]["na_count"]) == (R["edx"]["rows"], R["na_count"])
    assert figures[3]["lambda_hundredths"] == pytest.approx(R["grids"]["stepwise_hundredths"]["best_lambda"])
    kinds = ["pruned", "unpruned_same_share", "pruned_refit_on_all_pruned_edx", "unpruned_refit_on_all_edx"]
    for row, kind in zip(figures[5]["validation"], kinds):
        columns = [
            R["validation_comparison"][kind][name]
            for name in ["rows_pruned_model_kept", "rows_pruned_model_dropped", "all_rows"]
        ]
        parts = ["Rows the study scored", "Rows it left out", "Every row"]
        assert [row[part] for part in parts] == pytest.approx(columns, abs=1e-9)
    assert figures[5]["target"] is None


def test_later_chapters_find_what_they_should(chapters):
    figures = {number: chapter["figures"] for number, chapter in chapters.items()}
    assert all(chapters[number]["finding"] for number in range(1, len(NOTEBOOKS) + 1))
    assert figures[6]["results"][2] == {
        name: pytest.approx(figures[7]["results"][2][name]) for name in figures[6]["results"][2]
    }
    assert figures[8]["results"][0]["Study’s way"] == pytest.approx(figures[6]["results"][2]["Study’s way"])
    assert len(figures[9]["sweep"]) == 121
    assert figures[10]["gain"]["low"] > 0
    assert figures[11]["rmse"]["Bayesian"] == min(figures[11]["rmse"].values())
    assert figures[12]["changes"][2]["Coverage"]["low"] > 0
    assert len(figures[13]["list"]) == 10


def test_the_pdf_is_a_book_without_code(out):
    text = pdf_text(out / "report.pdf")
    assert all(part in text for part in ["MovieLens sample", "What we found", "Contents", "Figure 11.1", "seed = 1"])
    assert not re.search(r"import |\bnan\b|Warning|\\frac|&#|\*\*|0\.86490|undefined", text)


def test_the_html_stands_alone(out):
    page = BeautifulSoup((out / "report.html").read_text("utf-8"), "html.parser")
    assert all((tag.get("src") or tag["href"]).startswith(("data:", "#")) for tag in page.select("[src], [href]"))
    assert not page.script
    assert len(page.select("nav a")) == len(NOTEBOOKS) + 1
    assert page.select("math")
    assert len(page.select("pre")) == len(page.select("details pre")) > 0


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_notebooks_are_committed_clean(path):
    cells = [cell for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]
    assert not any(cell.outputs or cell.execution_count for cell in cells)
    (parameters,) = (cell for cell in cells if "parameters" in cell.metadata.get("tags", []))
    assert re.match(r'dataset = "sample"  # .*"(ml-10m|filmtrust)"', parameters.source)
