"""The notebooks in JupyterLab, in Chromium, as a new user meets them."""

import shutil

import nbformat
import pandas as pd
import papermill
import pytest
from chapter_runs import NOTEBOOKS, tags
from command_support import jupyterlab
from playwright.sync_api import expect, sync_playwright

pytestmark = pytest.mark.browser
PATIENCE = 240_000  # milliseconds; a first run compiles


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("lab")


@pytest.fixture(scope="module")
def server(folder):
    with jupyterlab(folder) as started:
        yield started


@pytest.fixture
def open_in_lab(server):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1300, "height": 9000})  # so that every cell is drawn

        def opened(name):
            page.goto(f"{server['url']}lab/tree/{name}?token={server['token']}&reset")
            page.get_by_text("| Idle").wait_for(timeout=PATIENCE)
            return page

        yield opened
        browser.close()


def run_all(page):
    page.evaluate("async () => { await window.jupyterapp.commands.execute('notebook:run-all-cells') }")


def test_running_every_cell_again_changes_nothing(open_in_lab, folder):
    shutil.copy(NOTEBOOKS["03"], folder / "again.ipynb")
    page, runs = open_in_lab("again.ipynb"), []
    for _ in range(2):
        run_all(page)
        expect(page.locator(".jp-OutputArea-output", has_text="Calls by grids")).to_be_visible(timeout=PATIENCE)
        expect(page.locator(".jp-OutputArea-output", has_text="Finding.")).to_be_visible()
        runs.append(page.evaluate("jupyterapp.shell.currentWidget.model.toJSON().cells.map(cell => cell.outputs)"))
    shown = [[each["data"] for cell in run for each in cell or []] for run in runs]
    assert shown[0] == shown[1]
    expect(page.locator("[data-mime-type='application/vnd.jupyter.stderr']")).to_have_count(0)


@pytest.mark.parametrize(
    ("line", "message"), [("dataset = 'absent.csv'", "absent.csv"), ("seed = -1", "seed must be a whole number")]
)
def test_a_mistake_gets_one_line(open_in_lab, folder, line, message):
    notebook, name = nbformat.read(NOTEBOOKS["01"], 4), f"{line.split()[0]}.ipynb"
    next(cell for cell in notebook.cells if "parameters" in tags(cell)).source += f"\n{line}"
    nbformat.write(notebook, folder / name)
    page = open_in_lab(name)
    run_all(page)
    error = page.locator("[data-mime-type='application/vnd.jupyter.stderr']")
    expect(error).to_contain_text(message, timeout=PATIENCE)
    assert len(error.inner_text().strip().splitlines()) == 1


def test_figures_show_in_a_notebook_that_someone_else_ran(open_in_lab, folder):
    papermill.execute_notebook(NOTEBOOKS["01"], folder / "theirs.ipynb", progress_bar=False)
    expect(open_in_lab("theirs.ipynb").locator(".jp-OutputArea-output img")).to_have_count(2)


def test_the_explorer(open_in_lab, folder):
    shutil.copy(NOTEBOOKS["13"], folder / "explore.ipynb")
    page = open_in_lab("explore.ipynb")
    run_all(page)
    titles, rated = (page.locator(".widget-select", has_text=label).locator("option") for label in ("Titles", "Rated"))
    listing = page.locator(".widget-html table")
    listing.wait_for(timeout=PATIENCE)
    expect(rated).to_have_count(0)
    page.get_by_placeholder("part of a title").fill("lion king")
    expect(titles.first).to_contain_text("Lion King", timeout=PATIENCE)
    page.get_by_role("button", name="Rate", exact=True).click()
    expect(listing).to_contain_text("Aladdin", timeout=PATIENCE)
    expect(rated).to_have_text(["5: Lion King, The (1994)"])
    before = listing.text_content()
    readout = page.locator(".widget-slider", has_text="Diversity").locator(".widget-readout")
    readout.fill("0.9")
    readout.press("Enter")
    expect(listing).not_to_have_text(before, timeout=PATIENCE)
    assert pd.read_csv(folder / "my_ratings.csv").dropna(subset="rating")["title"].tolist() == ["Lion King, The"]
