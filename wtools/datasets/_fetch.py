"""Whether each of the course's sets is at hand."""

from collections.abc import Callable
from pathlib import Path

from wtools._messages import check_choice
from wtools.datasets import _medical, _population, _shapes, _tables
from wtools.datasets._downloads import MAY_DOWNLOAD, DataNotFound, GetByHand

# For each set, a call that gets all of it and returns its folder.
_FINDERS: dict[str, Callable[[], Path]] = {
    "retinamnist": lambda: _medical.retinamnist_file().parent,
    "kimia99": _shapes.kimia99_folder,
    "jhu": lambda: [*map(_tables.jhu_report, _tables.JHU_CHECKSUMS)][-1].parent,
    "breast_usg": lambda: _medical.breast_usg_files()[1].parent,
    "idrid": lambda: _medical.idrid_folder().parent,
    "covid_ct": lambda: _medical.covid_ct_folders()[0].parent,
    "tables": lambda: [*map(_tables.ordinal_file, _tables.ORDINAL_CHECKSUMS)][-1].parent,
    "knees": _medical.knees_folder,
    "lidc": lambda: _tables.lidc_file().parent,
    "weather": lambda: _tables.weather_file().parent,
    "population": _population.population_folder,
}


def fetch(name: str, *, download: bool = True) -> tuple[str, str]:
    """Get a whole data set ahead of its use, as ``wtools fetch`` does, without loading it.

    `name` is one that the command takes, such as "kimia99". Returns "present", "downloaded",
    "missing" or "by hand", with the set's folder or with what to do to get it.
    """
    check_choice("name", name, *_FINDERS)
    state, detail = _find(name, download=False)
    return _find(name, download=True) if download and state == "missing" else (state, detail)


def _find(name: str, *, download: bool) -> tuple[str, str]:
    token = MAY_DOWNLOAD.set(download)
    try:
        return "downloaded" if download else "present", str(_FINDERS[name]())
    except (DataNotFound, ValueError) as error:
        return "by hand" if isinstance(error, GetByHand) else "missing", str(error)
    finally:
        MAY_DOWNLOAD.reset(token)
