"""The default report, made once and read back."""

import json
import re

import pytest
from bs4 import BeautifulSoup
from pypdf import PdfReader
from support import ROOT, books, pdf_text, reference, run

import helpers as h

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
    assert figures[10]["gain_random_split"]["low"] > 0
    assert figures[11]["rmse"]["Bayesian"] == min(figures[11]["rmse"].values())
    assert figures[12]["changes"][2]["Coverage"]["low"] > 0
    assert len(figures[13]["list"]) == 10


def test_findings_are_plain_text(chapters):
    assert not any(re.search(r"&#|[*$\\]|\]\(", chapter["finding"]) for chapter in chapters.values())


def test_the_pdf_is_a_book_with_its_methods(out):
    text = pdf_text(out / "report.pdf")
    parts = ["MovieLens sample", "Three things to remember", "Contents", "Figure 11.1", "seed = 1", "def rmse("]
    assert all(part in text for part in parts)
    assert not re.search(r"import helpers|show\.say|Warning|\\frac|&#|0\.86490|undefined|omitted chapter|Guo", text)


def test_the_html_stands_alone(out):
    page = BeautifulSoup((out / "report.html").read_text("utf-8"), "html.parser")
    assert all((tag.get("src") or tag["href"]).startswith(("data:", "#")) for tag in page.select("[src], [href]"))
    ids = [tag["id"] for tag in page.select("[id]")]
    assert len(ids) == len(set(ids))
    assert {link["href"][1:] for link in page.select("a[href]")} <= set(ids)
    assert len(page.select("nav .chapter")) == len(NOTEBOOKS) + 1
    assert len(page.select("nav .part")) == 4
    assert page.select("math")
    assert not page.select(".math")  # which is what pandoc makes of TeX that it cannot read
    for figure in page.select("figure.figure"):
        assert figure.img["alt"] not in figure.figcaption.text
        assert "\\" not in figure.img["alt"]


def test_the_brief(tmp_path):
    books(200, 80)[0].assign(**{"User ID": lambda rows: "reader-" + rows["User ID"].astype(str)}).to_csv(
        tmp_path / "shop.csv", index=False
    )
    done = run("--brief", "--export", "--data", tmp_path / "shop.csv", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    out = tmp_path / "reports/shop-brief"
    assert 2 <= len(PdfReader(out / "report.pdf").pages) <= 4
    assert not re.search("(?i)stud(y|ies)|movielens|contents|chapter|reader-", pdf_text(out / "report.pdf"))
    assert "reader-" in (out / "recommendations.csv").read_text("utf-8")
    assert (out / "similar_items.csv").exists()
    assert len(h.recommend(h.load_model(out / "model.model"), ["reader-1"])) == 10
    for name in ("report.html", "results.json", "notebooks/brief.ipynb"):
        assert not re.search(f"reader-|{tmp_path.name}", (out / name).read_text("utf-8"))
