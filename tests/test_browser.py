"""A fresh build of the HTML, read in Chromium."""

import re
import shutil
from contextlib import suppress

import nbformat
import pytest
from command_support import jupyterlab, notebook
from playwright.sync_api import Error, expect, sync_playwright
from support import pdf_text, run

pytestmark = pytest.mark.browser
PHONE, DESKTOP = 390, 1400


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    folder = tmp_path_factory.mktemp("html")
    done = run("--chapters", "1,2,5,13", "--format", "html", cwd=folder)
    assert done.returncode == 0, done.stderr
    return (folder / "reports/sample/report.html").as_uri()


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def read(browser, address):
    """Opens the report, and afterwards checks that it asked the network for nothing and raised no error."""
    pages, requests, errors = [], [], []

    def start(width, **options):
        page = browser.new_page(viewport={"width": width, "height": 800}, **options)
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda message: errors.append(message.text))
        page.goto(address)
        pages.append(page)
        return page

    yield start
    for page in pages:
        page.close()
    assert all(url.startswith(("file:", "data:")) for url in requests)
    assert not errors


def unfold(page):
    page.evaluate("document.querySelectorAll('details').forEach(fold => fold.open = true)")


@pytest.mark.parametrize("width", [320, PHONE, 900, DESKTOP])
def test_nothing_is_cut_off(read, width):
    unfold(page := read(width))
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.locator("pre.sourceCode").evaluate_all("all => all.every(pre => pre.scrollWidth <= pre.clientWidth)")


@pytest.mark.parametrize("width", [PHONE, 900, DESKTOP])
def test_the_contents_are_in_reach_and_follow_the_reader(read, width):
    page = read(width)
    section = page.locator("#chapter-5 ~ h2").first
    section.evaluate("heading => heading.scrollIntoView()")
    if width < DESKTOP:
        expect(page.locator("#report-menu")).to_be_in_viewport()
        expect(page.locator("#report-menu")).to_contain_text("5. ")
        page.locator("#report-menu").click()
    expect(page.locator("nav [aria-current]")).to_have_text(section.text_content())
    expect(page.locator("nav [aria-current]")).to_be_in_viewport()
    page.locator("nav a[href='#chapter-2']").click()
    expect(page.locator("#chapter-2")).to_be_in_viewport()
    expect(page.locator("nav")).to_be_visible(visible=width == DESKTOP)


def test_references_lead_there_even_without_scripts(read):
    page = read(PHONE, java_script_enabled=False)
    page.locator("main > p").get_by_role("link", name=re.compile("[Cc]hapter 5")).first.click()
    expect(page.locator("#chapter-5")).to_be_in_viewport()
    page.locator("#report-menu").click()
    expect(page.locator("nav a[href='#chapter-13']")).to_be_visible()


def test_methods_are_open_the_rest_folded_and_code_copies(read):
    page = read(DESKTOP, permissions=["clipboard-read", "clipboard-write"])
    assert page.locator("details").evaluate_all("all => all.every(fold => fold.open == fold.matches('.method'))")
    labels = page.locator("summary").all_text_contents()
    assert "Solution" in labels
    assert labels.count("Code") < len(labels) / 10
    block = page.locator(".method div.sourceCode").first
    block.get_by_role("button", name="Copy").click()
    expect(block.get_by_role("button")).to_have_text("Copied")
    assert page.evaluate("navigator.clipboard.readText()") == block.locator("code").text_content()


def test_on_a_phone_figures_enlarge_and_row_names_stay(read):
    page = read(320)
    page.locator("figure img").first.click()
    assert page.locator("dialog img").bounding_box()["width"] > 800
    page.get_by_role("button", name="Close").click()
    expect(page.locator("dialog")).to_be_hidden()
    moved = page.locator(".scrolls").evaluate_all(
        """all => all.filter(box => box.scrollWidth > box.clientWidth + 20).map(box => {
            box.scrollLeft = 1000;
            return box.querySelector('td').getBoundingClientRect().left - box.getBoundingClientRect().left;
        })"""
    )
    assert moved
    assert max(map(abs, moved)) < 1


def test_roots_stretch_in_the_embedded_font(read):
    page = read(DESKTOP)
    fonts = page.evaluate("document.fonts.ready.then(fonts => [...fonts].map(font => [font.family, font.status]))")
    assert fonts == [["Report Math", "loaded"]]
    root = page.locator("math[display=block] msqrt:has(mfrac)").first
    assert root.evaluate("root => getComputedStyle(root).fontFamily").startswith('"Report Math"')
    assert root.bounding_box()["height"] > root.locator("mfrac").first.bounding_box()["height"]


def luminance(colour):
    shares = [int(part) / 255 for part in re.findall(r"\d+", colour)[:3]]
    linear = [share / 12.92 if share <= 0.04045 else ((share + 0.055) / 1.055) ** 2.4 for share in shares]
    return sum(weight * share for weight, share in zip([0.2126, 0.7152, 0.0722], linear))


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_all_text_has_contrast_in_both_themes(read, scheme):
    unfold(page := read(DESKTOP, color_scheme=scheme))
    paper, tint = (
        luminance(page.locator(each).first.evaluate("box => getComputedStyle(box).backgroundColor"))
        for each in ("body", "pre.sourceCode")
    )
    assert (paper < 0.1) == (scheme == "dark")
    for ink in set(page.locator("main *, nav *").evaluate_all("all => all.map(each => getComputedStyle(each).color)")):
        for ground in (paper, tint):
            dark, light = sorted([luminance(ink), ground])
            assert (light + 0.05) / (dark + 0.05) >= 4.5, ink


@pytest.fixture
def lab(tmp_path):
    made = notebook("x = 1", heading="# A chapter\n\n$\\sqrt{x}$")
    made.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
    nbformat.write(made, tmp_path / "20_mine.ipynb")
    with jupyterlab(tmp_path) as server:
        yield f"{server['url']}lab/tree/20_mine.ipynb?token={server['token']}"


def test_every_export_in_jupyterlabs_menu_works(browser, lab, tmp_path):
    page = browser.new_page()
    page.set_default_timeout(120_000)
    page.goto(lab)
    page.locator(".jp-Notebook .jp-CodeCell").wait_for()
    offered = page.locator(".lm-Menu-item[data-command='notebook:export-to-format']")
    names = ["Markdown", "Report_html", "Report_pdf", "Executable Script"]
    for name in names:
        for _ in range(60):  # while JupyterLab starts, the menu can open empty, and stays so until it is opened again
            page.get_by_role("menuitem", name="File", exact=True).click()
            with suppress(Error):
                page.get_by_text("Save and Export Notebook As").click(timeout=5000)
                offered.first.wait_for(timeout=2000)
                break
            page.locator(".jp-StatusBar-Widget").click()
        expect(offered).to_have_text(names)
        with page.expect_download() as download:
            offered.get_by_text(name).click()
        download.value.save_as(tmp_path / "saved" / download.value.suggested_filename)
    assert sorted(path.suffix for path in tmp_path.glob("saved/*"))[:3] == [".html", ".md", ".pdf"]
    assert "20. A chapter" in pdf_text(tmp_path / "saved/20_mine.pdf")
