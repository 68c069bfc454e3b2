import re
from pathlib import Path
from types import SimpleNamespace

import IPython
import IPython.display
import pytest

import wtools as wt
from wtools._messages import tqdm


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


def test_nested_bars_in_a_notebook_have_a_line_each(outputs, capsys):
    for _ in tqdm(range(1), "Runs"):
        for _ in tqdm(range(3), "Epochs", leave=False, disable=None):
            assert [bundle["text/plain"][:4] for bundle in outputs] == ["Runs", "Epoc"]
    assert outputs[0]["text/plain"].startswith("Runs: 100%")
    assert outputs[1] == {}
    assert not capsys.readouterr().err


def test_the_environment_hides_every_bar(outputs, monkeypatch):
    monkeypatch.setenv("TQDM_DISABLE", "1")
    assert list(tqdm(range(2), disable=False)) == [0, 1]
    assert not outputs


def test_no_bar_is_a_widget():
    for path in Path(wt.__file__).parent.rglob("*.py"):
        assert not re.search(r"tqdm\.(auto|notebook)", path.read_text("utf-8")), path
