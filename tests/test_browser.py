"""The published HTML and the explorer, in Chromium."""

import json
import os
import shutil
import subprocess
import sys
import time

import pytest
from playwright.sync_api import expect, sync_playwright
from support import ROOT

pytestmark = pytest.mark.browser


@pytest.fixture
def page():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        yield browser.new_page(viewport={"width": 1300, "height": 1100})
        browser.close()


@pytest.mark.parametrize("width", [375, 1300])
def test_the_html_fits_and_asks_the_network_for_nothing(page, width):
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.set_viewport_size({"width": width, "height": 800})
    page.goto((ROOT / "reports/full/report.html").as_uri())
    assert all(url.startswith(("file:", "data:")) for url in requests)
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    expect(page.locator("pre").first).to_be_hidden()
    page.locator("summary").first.click()
    expect(page.locator("pre").first).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") <= width


@pytest.fixture
def lab(tmp_path):
    shutil.copy(ROOT / "notebooks/13_recommend.ipynb", tmp_path)
    offline = ["--LabApp.news_url=None", "--LabApp.extension_manager=readonly"]
    offline.append("--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate")
    options = ["--no-browser", "--allow-root", "--ip=127.0.0.1", "--port=0", "--expose-app-in-browser", *offline]
    folders = {f"JUPYTER_{name}_DIR": str(tmp_path / name) for name in ["RUNTIME", "CONFIG"]}
    command = [sys.executable, "-m", "jupyterlab", *options]
    with subprocess.Popen(command, cwd=tmp_path, env=os.environ | folders, stderr=subprocess.DEVNULL) as process:
        try:
            while not list(tmp_path.glob("RUNTIME/jpserver-*-open.html")):
                assert process.poll() is None
                time.sleep(0.2)
            server = json.loads(next(tmp_path.glob("RUNTIME/jpserver-*.json")).read_text())
            yield f"{server['url']}lab/tree/13_recommend.ipynb?token={server['token']}"
        finally:
            process.terminate()


def test_the_explorer_in_jupyterlab(lab, page, tmp_path):
    page.goto(lab)
    page.get_by_text("| Idle").wait_for(timeout=120_000)
    page.evaluate("() => { window.jupyterapp.commands.execute('notebook:run-all-cells') }")
    search = page.get_by_placeholder("part of a title")
    search.wait_for(timeout=300_000)
    listing = page.locator(".widget-html table")
    page.get_by_role("button", name="Start afresh").click()
    expect(page.get_by_text("nothing yet").last).to_be_visible(timeout=30_000)
    search.fill("lion king")
    expect(page.locator(".widget-select option").first).to_contain_text("Lion King", timeout=30_000)
    page.get_by_role("button", name="Rate", exact=True).click()
    expect(listing).to_contain_text("Aladdin", timeout=30_000)
    before = listing.text_content()
    readout = page.locator(".widget-slider", has_text="Diversity").locator(".widget-readout")
    readout.fill("0.9")
    readout.press("Enter")
    expect(listing).not_to_have_text(before, timeout=30_000)
    page.screenshot(path=tmp_path / "explorer.png")
