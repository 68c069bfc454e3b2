"""The manual's examples are the promise to users, so each page's code runs as it is written."""

import re
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

from tests import manual_files

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^```python\n(.*?)^```$", re.M | re.S)
PAGES = [page for page in sorted(ROOT.glob("docs/*.md")) if BLOCK.search(page.read_text("utf-8"))]


@pytest.mark.slow
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_a_pages_examples_run_in_order(page, tmp_path, monkeypatch, cache):
    monkeypatch.chdir(tmp_path)
    if write_files := getattr(manual_files, page.stem.replace("-", "_"), None):
        write_files()
    text, names = page.read_text("utf-8"), {"__name__": "manual"}
    for block in BLOCK.finditer(text):
        # Padded, so that a traceback has the page's own line numbers.
        code = "\n" * text.count("\n", 0, block.start(1)) + block[1]
        exec(compile(code, page, "exec"), names)
    plt.close("all")
