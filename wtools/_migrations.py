"""How the settings of each stored format become those of the next, with the same answers.

A new format adds a step here, which raises `FORMAT_VERSIONS`.
"""

from collections.abc import Callable
from typing import Any

Settings = dict[str, Any]


def _unchanged(settings: Settings) -> Settings:
    """The next format only adds what a file may lack."""
    return settings


def _model_3(settings: Settings) -> Settings:
    """With no labels, a model predicts ranks. With no extents, it checks no column's units."""
    settings = settings | {"labels": None, "table_options": {}}
    settings["grades_in_bfloat16"] = bool(settings["recipe"].get("bfloat16"))
    if settings["kind"] == "table":
        added = {"clips": True, "gap_shares": {}, "extents": {}}
        settings["preparation"] = settings["preparation"] | added
    return settings


MIGRATIONS: dict[str, dict[int, Callable[[Settings], Settings]]] = {
    "model": {
        1: _unchanged,  # 2 adds the preparation of images, and a probe of the backbone.
        2: _unchanged,  # 3 adds tables, modules and calibration cases.
        3: _model_3,  # 4 has labels, and tallies in place of anything about a patient.
    },
    "private": {},  # What a model keeps at home.
    "comparison": {
        1: _unchanged,  # 2 adds a test set.
        # 3 adds "training_version", without which rules are fitted as they were, and "labels",
        # without which grades are ranks. Its cases' names are among the settings.
        2: _unchanged,
    },
    "clustering": {
        1: _unchanged,  # 2 puts bins at their headings, and the names in a private file.
    },
}
FORMAT_VERSIONS = {kind: len(steps) + 1 for kind, steps in MIGRATIONS.items()}


def migrated(kind: str, version: int, settings: Settings) -> Settings:
    for step in range(version, FORMAT_VERSIONS[kind]):
        settings = MIGRATIONS[kind][step](settings)
    return settings
