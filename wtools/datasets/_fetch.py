"""Whether each of the course's sets is at hand."""

from collections.abc import Callable
from pathlib import Path

from wtools.datasets import _lungs, _medical, _nodules, _ordinal_tables, _shapes, _sources, _weather
from wtools.datasets._sources import DataNotFound, GetByHand, no_downloads

# For each set, a call that gets all of it and returns its folder.
_FINDERS: dict[str, Callable[[], Path]] = {
    "retinamnist": lambda: _medical.retinamnist_file().parent,
    "kimia99": _shapes.kimia99_folder,
    "jhu": lambda: [_sources.jhu_report(date) for date in _sources.JHU_CHECKSUMS][-1].parent,
    "breast_usg": lambda: _medical.breast_usg_files()[1].parent,
    "idrid": lambda: _medical.idrid_folder().parent,
    "covid_ct": lambda: _lungs.covid_ct_folders()[0].parent,
    "tables": lambda: [*map(_ordinal_tables.table_file, _ordinal_tables.CHECKSUMS)][-1].parent,
    "knees": _medical.knees_folder,
    "lidc": lambda: _nodules.lidc_file().parent,
    "weather": lambda: _weather.weather_file().parent,
}


def _availability(name: str, *, download: bool) -> tuple[str, Path | Exception]:
    """A set's state, with its folder or the reason that it has none."""
    try:
        try:
            with no_downloads():
                return "present", _FINDERS[name]()
        except GetByHand as error:
            return "by hand", error
        except DataNotFound:
            if not download:
                raise
        return "downloaded", _FINDERS[name]()
    except (DataNotFound, ValueError) as error:
        return "missing", error
