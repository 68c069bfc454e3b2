import json
import os
import shutil
import subprocess
import sys
import time
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect, sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
PATIENCE_S = 180
PRIVATE_FOLDERS = (
    "IPYTHONDIR",
    "JUPYTER_RUNTIME_DIR",
    "JUPYTER_CONFIG_DIR",
    "JUPYTER_DATA_DIR",
    "JUPYTERLAB_SETTINGS_DIR",
    "JUPYTERLAB_WORKSPACES_DIR",
)
# Nothing may happen on a timer: no notice over the page, and no save but the test's own.
SETTINGS = {
    "apputils-extension/notification": {"fetchNews": "false"},
    "docmanager-extension/plugin": {"autosave": False},
    "notebook-extension/tracker": {"windowingMode": "none"},  # Or 4.2 hides cells out of view.
}


@pytest.fixture(scope="module")
def chromium():
    """A browser. Playwright holds the thread's event loop, so it lasts for one module only."""
    if not CHROMIUM:
        pytest.skip("the browser tests were skipped: no Chromium on PATH")
    expect.set_options(timeout=PATIENCE_S * 1000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-gpu"])
        yield browser
        browser.close()


@pytest.fixture(scope="module")
def lab(chromium, tmp_path_factory):
    """JupyterLab on loopback: its empty `folder`, `url` and `token`, and a `page`."""
    home, folder = tmp_path_factory.mktemp("jupyter"), tmp_path_factory.mktemp("course")
    command = [
        *(sys.executable, "-m", "jupyterlab", "--no-browser", "--allow-root", "--ip=127.0.0.1"),
        "--LabApp.expose_app_in_browser=True",  # So that a test can give the menus' commands.
        # The test stays on this machine: no news, and no search for updates or extensions.
        "--LabApp.news_url=None",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
        "--LabApp.extension_manager=readonly",
    ]
    environment = os.environ | {name: str(home / name) for name in PRIVATE_FOLDERS}
    environment.pop("TQDM_DISABLE", None)
    for plugin, settings in SETTINGS.items():
        file = home / "JUPYTERLAB_SETTINGS_DIR" / "@jupyterlab" / f"{plugin}.jupyterlab-settings"
        file.parent.mkdir(parents=True)
        file.write_text(json.dumps(settings), "utf-8")
    with subprocess.Popen(command, cwd=folder, env=environment) as server:
        try:
            announcement = home / "JUPYTER_RUNTIME_DIR" / f"jpserver-{server.pid}.json"
            deadline = time.monotonic() + PATIENCE_S
            while not (announcement.exists() and announcement.stat().st_size):
                assert server.poll() is None, "JupyterLab stopped"
                assert time.monotonic() < deadline, "JupyterLab did not start"
                time.sleep(0.2)
            about = json.loads(announcement.read_text("utf-8"))
            page = chromium.new_page(viewport={"width": 1200, "height": 800})
            page.set_default_timeout(PATIENCE_S * 1000)
            yield SimpleNamespace(folder=folder, url=about["url"], token=about["token"], page=page)
        finally:
            server.terminate()
