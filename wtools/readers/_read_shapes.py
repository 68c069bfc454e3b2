"""Reading a user's folder of silhouettes."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.ndimage import binary_erosion

from wtools._messages import check_choice, some, warn
from wtools.readers._image_names import image_files
from wtools.readers._images import open_picture
from wtools.transport import ByName

Colour = tuple[int, ...]

_BACKGROUNDS = {"black": (0, 0, 0, 255), "white": (255, 255, 255, 255)}
_CLEAR = (0, 0, 0, 0)
_HIGHEST_LABEL = 32  # An image with no higher value is taken for a label mask.
_MOST_FILLS = 16  # An image with more colours has no flat parts to tell apart.
_OVERRULE = 'give background="white" or "black" (--background)'


@dataclass
class _Reading:
    """One file, read against one colour."""

    mask: np.ndarray
    is_light: bool | None  # Whether the background is lighter. None if transparent or a label.
    has_parts: bool

    @property
    def is_sure(self) -> bool:
        """Whether the border is all background. A tightly cropped shape always covers some."""
        return self.is_light is None or not _border(self.mask).any()


def read_shapes(folder: str | Path, *, background: str | None = None) -> dict[str, np.ndarray]:
    """Read a folder of silhouettes of any sizes, as a boolean mask for each file's name.

    The background is the colour that runs all round an image, which may be transparent. The shape
    is whatever differs from it by more than half the image's contrast, and any flat part of
    another colour. Where a shape touches the border, the folder's other files decide. A warning
    tells of each such guess. In a label mask, with values of at most 32, the shape is all but 0.
    A blank or damaged image is an error.

    Parameters
    ----------
    folder : path
        Its subfolders are read only if it holds no image itself.
    background : {"black", "white"}, optional
        For images that are cropped so tightly that the shape touches the border.

    References
    ----------
    The manual's page :doc:`/docs/own-data`.

    Examples
    --------
    >>> import wtools as wt
    >>> from pathlib import Path
    >>> from PIL import Image
    >>> Path("shapes").mkdir(exist_ok=True)
    >>> image = Image.new("L", (20, 20), "white")
    >>> image.paste("black", (5, 5, 15, 9))  # A bar of 10 by 4 pixels.
    >>> image.save("shapes/bar.png")
    >>> {name: int(mask.sum()) for name, mask in wt.read_shapes("shapes").items()}
    {'bar.png': 40}
    """
    if background is not None:
        check_choice("background", background, *_BACKGROUNDS)
    folder = Path(folder).expanduser()
    everything = image_files(folder)
    if not everything:
        raise ValueError(f"{folder} holds no PNG, GIF, PGM, BMP, JPEG or TIFF image")
    paths = [path for path in everything if path.parent == folder] or everything
    if unread := len(everything) - len(paths):
        warn(f"{unread} images in subfolders of {folder} were not read")

    names = sorted(path.relative_to(folder).as_posix() for path in paths)
    read = {name: _read(folder / name, _BACKGROUNDS.get(background or "")) for name in names}
    if background is None:
        _agree_on_background(read, folder)
    if parted := [name for name in names if read[name].has_parts]:
        warn(
            f"{len(parted)} of {len(names)} files have parts in several colours ({some(parted)}), "
            "and every part was taken for the shape; paint out any that is not"
        )
    return ByName({name: reading.mask for name, reading in read.items()})


def _agree_on_background(read: dict[str, _Reading], folder: Path) -> None:
    """Read again the files whose border misleads, and warn of what was guessed."""
    toned = {name: each for name, each in read.items() if each.is_light is not None}
    sure = {name: each for name, each in toned.items() if each.is_sure}
    if not toned:
        return
    voters = sure or toned
    is_light = 2 * sum(bool(each.is_light) for each in voters.values()) >= len(voters)
    ground, other = ("light", "dark") if is_light else ("dark", "light")
    against = [name for name, each in toned.items() if each.is_light != is_light]
    if not sure and against:
        raise ValueError(
            f"cannot tell which colour is the shape in {folder}: every shape touches its border, "
            f"which is mostly {other} in {len(against)} of {len(toned)} files ({some(against)}) "
            f"and mostly {ground} in the rest; {_OVERRULE}"
        )
    if not sure:
        warn(
            f"every shape touches its border, which is mostly {ground}, so all {len(toned)} files "
            f"were read as {other} shapes on a {ground} background; to overrule this, {_OVERRULE}"
        )
        return
    turned = [name for name in against if name not in sure]
    for name in turned:
        read[name] = _read(folder / name, None, behind=read[name].mask)
    # A tightly cropped frame covers the whole border. A folder may also mix both backgrounds.
    odd = [name for name in against if name in sure]
    is_mixed = len(sure) == len(toned) and 3 * len(odd) >= len(sure)
    if turned:
        warn(
            f"{len(turned)} of {len(read)} files ({some(turned)}) have a mostly {other} border, "
            f"but were read as {other} shapes on the {ground} background of the other files; to "
            f"overrule this, {_OVERRULE}"
        )
    if odd and not is_mixed:
        warn(
            f"{len(odd)} of {len(read)} files ({some(odd)}) are {other} all round, unlike the "
            f"others, and were read as {ground} shapes on a {other} background; to overrule this, "
            + _OVERRULE
        )


def _read(path: Path, colour: Colour | None, behind: np.ndarray | None = None) -> _Reading:
    """The background is `colour`, or else that of the pixels `behind`, or else the border's."""
    picture = open_picture(path)
    # Colours are scaled by opacity, so that all transparent pixels are alike.
    pixels = np.asarray(picture.shades().convert("RGBA").convert("RGBa"))
    values = picture.samples[..., :3].max(axis=-1) if picture.samples.ndim == 3 else picture.samples
    has_labels = values.dtype.kind in "iu" and values.min() == 0 < values.max() <= _HIGHEST_LABEL
    if has_labels and pixels[..., 3].min() == 255:
        is_inverted = _border(values).all() if colour is None else colour == _BACKGROUNDS["white"]
        return _Reading(values == 0 if is_inverted else values > 0, None, False)
    opaque = pixels[..., 3] > 127
    if not _border(opaque).all() and opaque.any():
        # Transparency is the background, unless another one is painted inside it.
        inks = pixels[pixels[..., 3] == pixels[..., 3].max()]
        is_plain = np.ptp(inks, axis=0).max() < 128
        if is_plain or (colour is None and _border(opaque).mean() < 0.5):
            colour = _CLEAR
    if colour is None:
        around = _border(pixels) if behind is None else pixels[behind]
        colour = tuple(np.quantile(around, 0.5, axis=0, method="higher").tolist())
    ground = np.array(colour, np.uint8)
    contrast = (np.maximum(pixels, ground) - np.minimum(pixels, ground)).max(axis=-1)
    if colour != _CLEAR and not _border(opaque).all():
        contrast *= opaque
    if not contrast.any():
        raise ValueError(f"{path} is empty: it is all one colour; remove it from the folder")
    mask = contrast > contrast.max() // 2
    is_lossy = path.suffix.lower() in (".jpg", ".jpeg", ".jfif", ".webp")
    parts = np.zeros_like(mask) if is_lossy or colour == _CLEAR else _fainter_parts(contrast, mask)
    is_light = None if colour == _CLEAR else bool(ground[:3].mean() > pixels[mask][:, :3].mean())
    return _Reading(mask | parts, is_light, bool(parts.any()))


def _fainter_parts(contrast: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Flat regions that are not the background. The grey edge of a shape is too thin to be one."""
    if len(np.unique(contrast)) > _MOST_FILLS:
        return np.zeros_like(mask)
    faint = np.unique(contrast[~mask & (contrast > 0)])
    solid = [fill for fill in faint if binary_erosion(contrast == fill, np.ones((3, 3))).any()]
    return np.isin(contrast, solid)


def _border(pixels: np.ndarray) -> np.ndarray:
    return np.concatenate([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]])
