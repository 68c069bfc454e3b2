"""DICOM images, on the scale that their own tags give (DICOM PS3.3, C.11)."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from wtools.readers._picture import Picture, Span, to_bytes

_OPTIONAL = ("RescaleSlope", "RescaleIntercept", "WindowCenter", "WindowWidth", "VOILUTFunction")


def is_dicom(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(132)[128:] == b"DICM"


def read_dicom(path: Path, check_size: Callable[[int, int], None], *, by_tags: bool) -> Picture:
    """Without `by_tags`, the samples come with no scale, as models of format 1 take them."""
    try:
        import pydicom
        from pydicom import pixels
    except ImportError as error:
        raise ValueError("DICOM needs pydicom: pip install pydicom") from error
    scan = pydicom.dcmread(path, defer_size="1 MB")
    check_size(scan.Columns, scan.Rows)
    if (frames := int(scan.get("NumberOfFrames") or 1)) > 1:
        raise ValueError(f"it has {frames} frames; export the one that was graded")
    _drop_unusable_tags(scan)
    values, colours = scan.pixel_array, scan.PhotometricInterpretation
    inverted = colours == "MONOCHROME1"
    if colours == "PALETTE COLOR":
        values = pixels.apply_color_lut(values, scan)
        return Picture(values, (0, np.iinfo(values.dtype).max) if by_tags else None)
    if values.ndim == 2:
        values = pixels.apply_modality_lut(values, scan)
    if not by_tags:
        values = pixels.apply_voi_lut(values, scan) if values.ndim == 2 else values
        return Picture(values, inverted=inverted)
    if values.ndim == 2 and scan.get("VOILUTSequence"):
        span = 0, 2 ** scan.VOILUTSequence[0].LUTDescriptor[2] - 1
        values = pixels.apply_voi(np.rint(values).astype(np.int64), scan)
        return Picture(to_bytes(values, span), inverted=inverted)
    if values.ndim == 2 and "WindowWidth" in scan:
        # pydicom maps a window onto the stored range, so it is shown the tags of an 8-bit image.
        window = scan[0x00281050:0x00281057]
        for name in ("RescaleSlope", "RescaleIntercept"):
            window.pop(name, None)
        window.BitsStored, window.PixelRepresentation = 8, 0
        window.PhotometricInterpretation = colours
        return Picture(to_bytes(pixels.apply_windowing(values, window), (0, 255)), None, inverted)
    tagged = _stored_span(scan)
    if tagged == (0, 255):
        return Picture(to_bytes(values, (0, 255)), inverted=inverted)
    picture = Picture(values, tagged, inverted)
    if tagged and tagged[1] - tagged[0] == 65535:
        # As in a PNG, 16 bits say how samples are stored, and not how many of them are used.
        whole = values.astype(np.int32 if tagged[0] else np.uint16)
        return Picture(whole, inverted=inverted, former=picture)
    return picture


def _drop_unusable_tags(scan: Any) -> None:
    """A tag may be present and empty, which means that its value is not known."""
    for name in _OPTIONAL:
        if name in scan and scan[name].is_empty:
            del scan[name]
    if "RescaleSlope" in scan or "RescaleIntercept" in scan:
        scan.RescaleSlope = scan.get("RescaleSlope") or 1
        scan.RescaleIntercept = scan.get("RescaleIntercept", 0)
    if "WindowCenter" not in scan or not np.ravel(scan.get("WindowWidth", 0))[0]:
        scan.pop("WindowCenter", None)
        scan.pop("WindowWidth", None)


def _stored_span(scan: Any) -> Span | None:
    """What the lowest and highest samples that could be stored become. Floats have no such."""
    if scan.get("ModalityLUTSequence"):
        return 0, 2 ** scan.ModalityLUTSequence[0].LUTDescriptor[2] - 1
    if "PixelData" not in scan:
        return None
    ends = np.array([0, 2**scan.BitsStored - 1])
    if scan.PixelRepresentation:
        ends -= 2 ** (scan.BitsStored - 1)
    if scan.SamplesPerPixel == 1:
        ends = ends * float(scan.get("RescaleSlope", 1)) + float(scan.get("RescaleIntercept", 0))
    return float(ends.min()), float(ends.max())
