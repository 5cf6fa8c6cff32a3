"""From executed notebooks to pages, with no kernel."""

import base64
import io
import re
from pathlib import Path

import nbformat
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from command_support import cell, notebook
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure
from nbconvert.exporters import get_exporter
from pypdf import PdfReader
from support import pdf_text
from tqdm import tqdm

from helpers.present.words import plain
from helpers.report import typeset
from helpers.report.chapters import Chapter
from helpers.report.manuscript import Design, write_manuscript
from helpers.report.prose import References, as_text, tidied
from helpers.report.results import collect

SVG = '<svg xmlns="http://www.w3.org/2000/svg" width="400pt" height="90pt"><text y="20">{}</text></svg>'
DATA = {"name": "shop", "ratings": 900, "users": 30, "items": 40, "how_read": ["Read with care."], "known_as": None}


def shown(content, kind="text/markdown", **notes):
    made = cell("show()")
    made.outputs = [nbformat.v4.new_output("display_data", {kind: content}, metadata=notes)]
    return made


def table(rows):
    lines = [f"| {' | '.join(map(plain, row))} |" for row in rows]
    return shown("\n".join([lines[0], "|:--" * len(rows[0]) + "|", *lines[1:]]), caption="Rows.")


def typeset_book(folder, notebooks, omitted=(), **design):
    """`notebooks` are by number. Returns the HTML's body and the PDF's text."""
    for each in notebooks.values():
        each.metadata.papermill = {"duration": 1}
    chapters = [
        Chapter(folder / (f"{number}_x.ipynb" if number else "brief.ipynb"), each, each.metadata.rating_report)
        for number, each in notebooks.items()
    ]
    executed, references = list(notebooks.values()), References(set(notebooks) - {None}, set(omitted))
    results = collect(chapters, executed, {}, {}, references)
    manuscript = write_manuscript(folder, chapters, executed, results, Design(**design), references)
    for name in ("report.html", "report.pdf"):
        typeset.write(manuscript, folder / name)
    page = BeautifulSoup((folder / "report.html").read_text("utf-8"), "html.parser")
    assert all(page.find(id=link["href"][1:]) for link in page.select("a[href^='#']"))
    return page.body, pdf_text(folder / "report.pdf")


def places(path):
    """Each run of text in a PDF: its page, its start from the left and from the foot, and the text."""
    found = []
    for number, page in enumerate(PdfReader(path).pages):

        def note(text, outer, inner, *_, number=number):
            x, y = (inner[4] * outer[axis] + inner[5] * outer[2 + axis] + outer[4 + axis] for axis in (0, 1))
            found.extend([(number, x, y, text.strip())] if text.strip() else [])

        page.extract_text(visitor_text=note)
    return found


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Chapter 1's", "[Chapter 1](#chapter-1)'s"),
        ("chapter\n2.", "[chapter\n2](#chapter-2)."),
        ("chapters 1 and 2", "chapters [1](#chapter-1) and [2](#chapter-2)"),
        ("Chapters 1 to 2,", "Chapters [1](#chapter-1) to [2](#chapter-2),"),
        ("Chapter 3 showed", "An omitted chapter showed"),
        ("in chapters 3 and 4", "in omitted chapters"),
        ("chapters 2 to 4", "[chapter 2](#chapter-2) and omitted chapters"),
        ("chapters 1, 2 and 4", "chapters [1](#chapter-1), [2](#chapter-2) and an omitted chapter"),
        ("Figure 1.1 and table 9.9", "[Figure 1.1](#figure-1-1) and table 9.9"),
        *(
            (text, text)
            for text in [
                "chapter 30",
                "chapter 3 of Bishop",
                "chapter 3.2",
                "`chapter 1`",
                "```\nchapter 1\n```",
                r"$\text{chapter 1}$",
                "[chapter 1](x)",
            ]
        ),
    ],
)
def test_references(text, expected):
    assert References({1, 2}, {3, 4}, {"figure-1-1"}).resolve(text) == expected


@given(st.text(st.characters(min_codepoint=32, max_codepoint=126) | st.sampled_from("é→語")))
def test_users_text_comes_back_as_typed(text):
    assert as_text(f"**So** {plain(text)} ends") == " ".join(f"So {text} ends".split())


def test_plain_text_holds_no_tex():
    assert as_text(r"With $\lambda = 3$, [see](#x) *long&#45;tail* `a_b`") == "With λ = 3, see long-tail a_b"


def test_progress_bars_and_warnings_leave_nothing():
    printed = io.StringIO("a\r\n", newline="")
    printed.seek(3)
    for _ in tqdm(range(3), file=printed, leave=False, mininterval=0):
        list(tqdm(range(3), file=printed, leave=False, mininterval=0))
    outputs = [nbformat.v4.new_output("stream", text=letter) for letter in printed.getvalue() + "b\n"]
    outputs.insert(5, nbformat.v4.new_output("stream", name="stderr", text="Warning"))
    assert [output.text for output in tidied(outputs)] == ["a\nb\n"]


@pytest.mark.parametrize(("code", "printed"), [("none", ""), ("method", "m"), ("all", "mos")])
def test_which_code_is_printed(tmp_path, code, printed):
    cells = [cell("m_cell = 1", "method"), "o_cell = 1", cell("s_cell = 1", "solution"), cell("l_cell = 1", "lab-only")]
    page, pdf = typeset_book(tmp_path, {1: notebook(*cells, shown("Checked.", agrees=True))}, code=code)
    assert "".join(re.findall(r"(\w)_cell", pdf)) == printed
    assert ("Checked" in pdf) == bool(printed)
    folds = [(fold.summary.text, fold.has_attr("open")) for fold in page.select("details")]
    assert folds[:3] == [("Method: m_cell", True), ("Code: o_cell", False), ("Solution", False)]


def test_the_cover_and_the_summary(tmp_path):
    def chapter(number, *cells, part="Early"):
        found = shown(
            "", finding=f"Found {number} (95% interval 0 to 9).", remember={"text": f"Mind {number}.", "rank": -number}
        )
        parameters = cell("seed = 1\ndraws = 30" if number < 3 else "seed = 1", "parameters")
        return notebook(parameters, found, *cells, heading=f"# {number}. Topic {number}", part=part, study="movielens")

    notebooks = {
        1: chapter(1, shown("", data=DATA), shown("As chapter 5 and chapter 2 say.")),
        2: chapter(2, shown("", used={"draws": 200}, credit="Coats by Someone.")),
        3: chapter(3, part="Late"),
        4: chapter(4, part="Late"),
        20: notebook(),
    }
    page, pdf = typeset_book(tmp_path, notebooks, omitted=[5], title="Our shop", author="Ada")
    cover = " ".join(page.select_one(".cover").text.split())
    for part in ["Our shop Ada", "seed = 1 (in 1–4), draws = 30 (in 1), draws = 200 (in 2)", "Read with care."]:
        assert part in cover
        assert part in pdf
    assert all(part in cover for part in ["Late. 3. Topic 3 · 4. Topic 4", "20. My chapter", "Coats by Someone."])
    assert not re.search("GroupLens|FilmTrust|Two studies", cover)
    assert re.findall(r"Mind (\d)", pdf) == ["4", "3", "2"]
    assert pdf.index("Mind 2") < pdf.index("Found 1.")
    assert "As an omitted chapter and chapter 2 say." in pdf
    assert [part.text for part in page.select("nav .part")] == ["Early", "Late", "More chapters"]
    about = PdfReader(tmp_path / "report.pdf").metadata
    assert (about.title, about.author) == ("Our shop", "Ada")


def test_the_brief_is_a_plain_document(tmp_path):
    picture = shown(SVG.format("x"), "image/svg+xml", caption="Sales.", alt="A rising $line$")
    cells = cell("m = 1", "method"), shown("The data is", data=DATA), shown("The answer.", finding="Yes."), picture
    page, pdf = typeset_book(tmp_path, {None: notebook(*cells, heading="# In brief")}, kind="brief", code="none")
    assert pdf == "In brief shop: 900 ratings by 30 users of 40 items. Read with care. The answer. x Figure 1. Sales. 1"
    assert not page.select("nav, details")
    assert page.img["alt"] == "A rising $line$"


def test_a_long_table_runs_on_to_the_next_pages(tmp_path):
    typeset_book(tmp_path, {1: notebook(table([["Heading", "n"], *([f"Row{n}", n] for n in range(150))]))})
    rows = [(page, -round(y)) for page, _, y, text in places(tmp_path / "report.pdf") if text.startswith("Row")][1:]
    assert len(rows) >= 150
    assert rows == sorted(set(rows))
    assert all(60 < -y < 790 for _, y in rows)
    headed = {page for page, _, _, text in places(tmp_path / "report.pdf") if text.startswith("Heading")}
    assert headed == {page for page, _ in rows}


def test_long_words_and_wide_tables_stay_on_the_page(tmp_path):
    long = "0123456789abcdef" * 8
    wide = pd.DataFrame([[123456.789] * 18], columns=[f"c{n}" for n in range(18)])
    cells = table([["a", "b", "End"], [long, long, "End"]]), shown(f"See {long}."), shown(wide.to_html(), "text/html")
    _, pdf = typeset_book(tmp_path, {1: notebook(*cells, cell(f"x = '{long}'", "method"))}, title=long)
    assert pdf.replace(" ", "").count(long) == 5
    assert pdf.count("123456.789") == 18

    def on_the_page(operator, _, outer, inner):
        assert operator not in (b"Tj", b"TJ") or 65 < inner[4] * outer[0] + outer[4] < 530

    for page in PdfReader(tmp_path / "report.pdf").pages:
        assert long not in page.extract_text(visitor_operand_before=on_the_page)


def test_a_copy_of_a_notebook_may_keep_its_number(tmp_path):
    twin = notebook(shown(SVG.format("x"), "image/svg+xml"), shown("See Figure 3.1."))
    page, pdf = typeset_book(tmp_path, {"3": twin, "03": twin})
    assert [figure["id"] for figure in page.select("figure")] == ["figure-3-1", "figure-3-1-1"]
    assert pdf.count("See Figure 3.1") == 2


def test_control_characters_fail_nothing(tmp_path):
    odd = "a\x01\x0b\x1b\x7f\x85\uffffb"
    cells = (
        shown(SVG.format(odd), "image/svg+xml", caption=odd, alt=odd),
        table([["id"], [odd]]),
        shown(odd, "text/plain"),
    )
    assert "Figure 1.1" in typeset_book(tmp_path, {1: notebook(*cells)}, title=odd)[1]


def test_pictures_that_a_notebook_links_or_attaches(tmp_path):
    Figure((1, 1)).savefig(png := io.BytesIO(), format="png")
    (tmp_path / "beside.png").write_bytes(png.getvalue())
    text = nbformat.v4.new_markdown_cell("![One](beside.png) ![Two](attachment:a.png) [Next](02_next.ipynb)")
    text.attachments = {"a.png": {"image/png": base64.b64encode(png.getvalue()).decode()}}
    page, _ = typeset_book(tmp_path, {1: notebook(text)})
    assert [image["src"][:14] for image in page.select("img")] == ["data:image/png"] * 2
    assert not page.select("a[href$='.ipynb']")


def test_nbconvert_exports_one_notebook(tmp_path):
    figure = shown(SVG.format("drawn"), "image/svg+xml", caption="Seen in chapter 3.")
    nbformat.write(notebook("x = 1", figure, shown(rf"$\sqrt{{x}}$ costs {plain('$5 <b>')}")), tmp_path / "07_a.ipynb")
    pdf, resources = get_exporter("report_pdf")().from_filename(str(tmp_path / "07_a.ipynb"))
    Path(tmp_path, f"a{resources['output_extension']}").write_bytes(pdf)
    text = pdf_text(tmp_path / "a.pdf")
    assert all(part in text for part in ["7. My chapter", "x = 1", "Figure 7.1. Seen in chapter 3.", "costs $5 <b>"])
    html, resources = get_exporter("report_html")().from_filename(str(tmp_path / "07_a.ipynb"))
    assert resources["output_extension"] == ".html"
    assert "costs $5 <b>" in BeautifulSoup(html, "html.parser").main.text
