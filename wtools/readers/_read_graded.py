"""Reading a user's graded images: a table and a folder, or a folder for each grade."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from wtools._cells import Missing, codes_in, heading_key
from wtools._messages import warn_unused
from wtools._scale import Grades
from wtools.readers._assemble import assemble
from wtools.readers._file_index import FileIndex
from wtools.readers._graded import GradedImages
from wtools.readers._images import is_image, passed_over, visible_files
from wtools.readers._labels import SPLIT_NAMES, warn_of_audit
from wtools.readers._patients import by_pattern
from wtools.readers._roles import USUAL, Heading, Roles, hoped_for
from wtools.readers._rows import cells_by_role, check_raters
from wtools.readers._table import Table, TableOptions
from wtools.readers._totals import Totals

_UNREAD_SUFFIXES = (".avif", ".cr2", ".dng", ".heic", ".heif", ".j2k", ".jp2", ".jxl", ".nef")


def read_graded_images(
    table: str | Path | None,
    folder: str | Path | None = None,
    *,
    image: str | None = None,
    grade: str | Sequence[str] | None = None,
    patient: str | bool | None = None,
    split: str | bool | None = None,
    grades: Grades | None = None,
    kind: str | None = None,
    encoding: str = "utf-8",
    sheet: str | None = None,
    skip_bad: bool = False,
    patient_pattern: str | None = None,
    keep_masks: bool = False,
    intensity: tuple[float, float] | None = None,
    raters: Sequence[str] | None = None,
    rater: str | None = None,
    missing: Missing = None,
) -> GradedImages:
    r"""Read images and their grades, and check them all before any training.

    The tables of EyePACS, APTOS, IDRiD, BrEaST and BUS-BRA need no options. Whatever is guessed
    is listed in ``audit().decisions``, with the way to overrule it.

    Parameters
    ----------
    table : path
        CSV, TSV or xlsx, with a row for each image. Or, with no table, a folder that holds a
        folder for each grade, perhaps inside ``train``, ``val`` and ``test``.
    folder : path, optional
        Where the images are, at any depth. By default, the table's folder.
    image, grade, patient, split : str, optional
        Column headings, where the usual ones are absent or ambiguous. ``patient=False`` and
        ``split=False`` ignore such a column. Names with a side, like ``10_left`` and ``P3_R``,
        also give the patient. Of a list of `grade` columns, each row uses the one that is filled.
    grades : sequence, optional
        The scale, lowest first; an inner list merges grades. Needed for words. By default,
        whole numbers and the like of ``4a`` or ``1_mild`` run from the lowest found to the highest.
    kind : {"fundus", "ultrasound", "plain"}, optional
        See `GradedImages`. By default ``"plain"``, unless the table is one of those named above.
    skip_bad, raters, rater, encoding, sheet, missing
        As in `read_graded_table`.
    patient_pattern : str, optional
        A regular expression whose first group is the patient in an image's name or path.
    keep_masks : bool
        Use even those images that seem to be segmentation masks.
    intensity : (low, high), optional
        For images of more than 8 bits, the samples that stand for black and white. By default,
        a DICOM file's tags say, and other files share the fewest bits that hold the whole set.

    Returns
    -------
    GradedImages

    Raises
    ------
    ValueError
        With one report of every missing image, unreadable image and empty grade, which is also
        the error's ``audit``. Problems that leave every row usable give a warning instead.

    References
    ----------
    The manual's page :doc:`/docs/own-data`.

    Examples
    --------
    >>> import wtools as wt
    >>> import pandas as pd
    >>> from PIL import Image
    >>> names = ["7_left.png", "7_right.png", "8_left.png"]
    >>> for shade, name in enumerate(names):
    ...     Image.new("RGB", (16, 16), (100 + shade, 50, 20)).save(name)
    >>> pd.DataFrame({"image": names, "grade": [0, 1, 2]}).to_csv("labels.csv", index=False)
    >>> data = wt.read_graded_images("labels.csv", patient_pattern=r"(\d+)_")
    >>> data.grades.tolist(), data.patients.tolist()
    ([0, 1, 2], ['7', '7', '8'])
    """
    source = table or folder
    if source is None:
        raise ValueError("give a table of grades, or a folder with a folder for each grade")
    source = Path(source).expanduser()
    check_raters(raters, rater)
    headings: dict[str, Heading] = {"image": image, "grade": grade, "patient": patient}
    headings |= {"split": split, "raters": raters, "rater": rater}
    if patient_pattern is not None:
        if patient is not None:
            raise ValueError(
                "give patient= (--patient) or patient_pattern= (--patient-pattern), not both"
            )
        headings["patient"] = False
    if table is None or (source.is_dir() and folder is None):
        root, rows, evident_kind = source, _rows_of_folders(source), "plain"
        named = {role: bool(heading) for role, heading in headings.items()}
        named |= {"sheet": bool(sheet), "encoding": encoding != "utf-8"}
        warn_unused("With no table to find them in, the reader", **named)
        rows.attrs["missing"] = codes_in(missing)
    else:
        root = Path(folder).expanduser() if folder else source.parent
        rows, evident_kind = rows_of_table(
            source, headings, TableOptions(encoding, sheet, missing=missing)
        )
    if patient_pattern is not None:
        rows["patient"] = by_pattern(rows["image"], patient_pattern)
    if split is False:
        rows = rows.drop(columns="split", errors="ignore")
    data = assemble(
        *(rows, root, grades, kind or evident_kind),
        skip_bad=skip_bad,
        keep_masks=keep_masks,
        guess_patients=patient is not False,
        intensity=intensity,
    )
    data = replace(data, name=source.resolve().stem)
    audit = data.audit()
    # Training warns of a set with no patients at all, which is fine to look at or to grade.
    if audit.decisions or (
        audit if data.patients is not None else replace(audit, unknown_patients=())
    ):
        warn_of_audit(source.name, data, len(rows), by_rater="rater" in rows)
    # These follow from headings that the user wrote, so they are listed and not warned of.
    routine = rows.attrs.get("routine", [])
    if kind is None and evident_kind != "plain":
        routine.append(
            f"By the table's headings, all {len(data):,} images are of the kind {evident_kind!r}. "
            "To overrule this, give kind= (--kind)."
        )
    if patient is False:
        routine.append("As you asked, patients were ignored, so no split was checked for them.")
    return replace(data, _skipped=replace(data._skipped, decisions=(*audit.decisions, *routine)))


def rows_of_table(
    path: Path, headings: dict[str, Heading], options: TableOptions | None = None
) -> tuple[pd.DataFrame, str]:
    """The table's columns by their roles, indexed by where each row is, and the kind of image."""
    table = Table(path, hoped_for(headings, USUAL), options)
    cells, roles = table.cells, Roles(table, headings)
    for role in (role for role in USUAL if role in headings):
        if not (role == "grade" and "raters" in roles):
            roles.guess(role, USUAL[role], is_needed=role in ("image", "grade"))
    totals = Totals(table, table.headings, roles.of("grade", "raters"), may_average=True)
    rows = cells_by_role(roles, cells[~totals.among(cells)])
    rows.index = rows.index.map(table.where)
    rows.attrs |= {"routine": [*roles.choices.values()], "decisions": table.notes}
    return rows, _evident_kind(table, rows)


def lists_images(path: str | Path, *, encoding: str = "utf-8", sheet: str | None = None) -> bool:
    """Whether a table is one for `read_graded_images`, and not for `read_graded_table`.

    It is if it has a heading such as "image", or ids that name images in its folder. `encoding`
    and `sheet` are as in `read_graded_table`.

    References
    ----------
    The manual's page :doc:`/docs/own-data`.

    Examples
    --------
    >>> import wtools as wt
    >>> import pandas as pd
    >>> pd.DataFrame({"File name": ["7.png"], "Grade": [2]}).to_csv("labels.csv", index=False)
    >>> wt.lists_images("labels.csv")
    True
    """
    path = Path(path).expanduser()
    table = Table(path, hoped_for({}, USUAL), TableOptions(encoding, sheet))
    *plain, vague = (tier.split() for tier in USUAL["image"])
    keys = list(map(heading_key, table.headings))
    if any(key in tier for key in keys for tier in plain):
        return True
    ids = next(table.parts())[:20].loc[:, [key in vague for key in keys]].to_numpy().ravel()
    return bool(len(ids)) and any(map(FileIndex(path.parent).matches, filter(None, ids)))


def _evident_kind(table: Table, rows: pd.DataFrame) -> str:
    names = set(map(heading_key, table.headings))
    is_eyepacs = "level" in names and rows["image"].str.contains(r"(?i)\d_(?:left|right)").any()
    if is_eyepacs or names & {"retinopathygrade", "drgrade"} or names >= {"idcode", "diagnosis"}:
        return "fundus"
    # BI-RADS alone could be mammograms.
    return "ultrasound" if "birads" in names and names & {"echogenicity", "bbox"} else "plain"


def _rows_of_folders(folder: Path) -> pd.DataFrame:
    # With no table to say what is expected, a HEIC file must be reported and not passed over.
    is_meant = {
        p: is_image(p) or p.suffix.lower() in _UNREAD_SUFFIXES for p in visible_files(folder)
    }
    files = [path.relative_to(folder) for path in is_meant if is_meant[path]]
    if not any(len(file.parts) > 1 for file in files):
        raise ValueError(f"{folder} has no folder of images for each grade; give a table too")
    is_split = all(file.parts[0].lower() in SPLIT_NAMES for file in files if len(file.parts) > 1)
    rows = pd.DataFrame({"image": [file.as_posix() for file in files]}, dtype=object)
    parents = [(*file.parts[:-1], "", "") for file in files]
    rows["grade"] = [parts[int(is_split)] for parts in parents]
    if is_split:
        rows["split"] = [parts[0] for parts in parents]
    rows.index = [f"folder {file.parent.as_posix()}" for file in files]
    remark = passed_over([path for path in is_meant if not is_meant[path]], folder)
    decisions = [f"The reader {remark}."] if remark else []
    rows.attrs = {"scale": folder.resolve().name, "decisions": decisions}
    return rows
