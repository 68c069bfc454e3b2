import re
from pathlib import Path
from types import SimpleNamespace

import IPython
import IPython.display
import pytest

import wtools as wt


@pytest.fixture
def outputs(monkeypatch):
    """What each output of a notebook's cell holds now."""
    shown = []

    def display(bundle, **_):
        place = len(shown)
        shown.append(bundle)
        return SimpleNamespace(update=lambda bundle, **_: shown.__setitem__(place, bundle))

    monkeypatch.delenv("TQDM_DISABLE", raising=False)
    monkeypatch.setattr(IPython, "get_ipython", lambda: SimpleNamespace(kernel=True))
    monkeypatch.setattr(IPython.display, "display", display)
    return shown


def compare(data):
    wt.compare(data, ["ce"], preset="quick", epochs=1, seeds=1, folds=2)


def test_nested_bars_in_a_notebook_have_a_line_each(outputs, shades, cache, capsys):
    compare(shades)
    lines = [bundle["text/plain"] for bundle in outputs if bundle]
    assert len(lines) == 1 and lines[0].startswith("Runs: 100%")
    assert len(outputs) >= 3  # Each run had a line of its own, which it has cleared.
    assert not capsys.readouterr().err


def test_the_environment_hides_every_bar(outputs, shades, cache, monkeypatch):
    monkeypatch.setenv("TQDM_DISABLE", "1")
    compare(shades)
    assert not outputs


def test_no_bar_is_a_widget():
    for path in Path(wt.__file__).parent.rglob("*.py"):
        assert not re.search(r"tqdm\.(auto|notebook)", path.read_text("utf-8")), path
