"""A learner's first minutes, in a real JupyterLab and a real browser."""

import json
import os
import shlex
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

ROOT = Path(__file__).parents[2]
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
PATIENCE_S = 180
PRIVATE_FOLDERS = (
    "JUPYTER_RUNTIME_DIR",
    "JUPYTER_CONFIG_DIR",
    "JUPYTER_DATA_DIR",
    "JUPYTERLAB_SETTINGS_DIR",
    "JUPYTERLAB_WORKSPACES_DIR",
)


@pytest.fixture
def lab(tmp_path):
    """What `make lab` starts, in this environment and on a copy of the course."""
    shutil.copytree(ROOT / "notebooks", tmp_path / "notebooks")
    dry_run = ["make", "--dry-run", "--silent", "--assume-old=install", "lab", "PY=python"]
    recipe = subprocess.check_output(dry_run, cwd=ROOT, text=True)
    command = [
        *(sys.executable, *shlex.split(recipe)[1:], "--no-browser"),
        # The test stays on this machine: no news, and no search for updates or extensions.
        "--LabApp.news_url=None",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
        "--LabApp.extension_manager=readonly",
    ]
    environment = os.environ | {name: str(tmp_path / name) for name in PRIVATE_FOLDERS}
    with subprocess.Popen(command, cwd=tmp_path, env=environment) as server:
        try:
            announcement = tmp_path / "JUPYTER_RUNTIME_DIR" / f"jpserver-{server.pid}.json"
            deadline = time.monotonic() + PATIENCE_S
            while not (announcement.exists() and announcement.stat().st_size):
                assert server.poll() is None, "JupyterLab stopped"
                assert time.monotonic() < deadline, "JupyterLab did not start"
                time.sleep(0.2)
            yield json.loads(announcement.read_text("utf-8"))
        finally:
            server.terminate()


@pytest.mark.skipif(not shutil.which("make"), reason="the browser test was skipped: no make")
@pytest.mark.skipif(not CHROMIUM, reason="the browser test was skipped: no Chromium on PATH")
def test_a_slider_changes_the_picture(lab):
    assert lab["hostname"] == "localhost"
    assert lab["token"]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM)
        # Tall enough that JupyterLab, which draws only the cells in view, draws them all.
        page = browser.new_page(viewport={"width": 1200, "height": 9000})
        page.set_default_timeout(PATIENCE_S * 1000)
        expect.set_options(timeout=PATIENCE_S * 1000)
        assert page.request.get(f"{lab['url']}api/contents").status == 403

        page.goto(f"{lab['url']}lab/tree/04_linear_cost.ipynb?token={lab['token']}")
        expect(page.get_by_text("| Idle")).to_be_visible()
        page.get_by_role("menuitem", name="Run", exact=True).click()
        page.locator("#jp-mainmenu-run").get_by_text("Run All Cells", exact=True).click()
        picture = page.locator("img.widget-image")
        expect(picture).to_be_visible()
        before = picture.screenshot()
        readout = page.locator(".widget-html-content", has_text="shaded area")
        numbers = readout.inner_text()

        handle = page.locator(".noUi-handle, .ui-slider-handle").first  # ipywidgets 8, or 7.
        handle.drag_to(page.locator(".widget-readout").first)
        expect(readout).not_to_have_text(numbers, use_inner_text=True)
        expect(page.get_by_text("| Idle")).to_be_visible()
        assert picture.screenshot() != before
        expect(picture).to_have_count(1)
        expect(page.locator("[data-mime-type='application/vnd.jupyter.stderr']")).to_have_count(0)
        browser.close()
