"""Silhouettes of known classes: Kimia 99, and generated ones that no method was designed with."""

from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np
from PIL import Image, ImageDraw

from wtools._messages import check_count
from wtools.datasets._downloads import find_files
from wtools.readers import read_shapes

KIMIA_URL = (
    "https://raw.githubusercontent.com/imagingbook/imagingbook-public/"
    "7dd656c0e61f2d920928e48545a79a3fa751feb4/imagingbook-sample-images/src/main/resources/"
    "imagingbook/sampleimages/kimia/Kimia99-data/"
)
KIMIA_CHECKSUM = "054dd0af6912c0be2c38c6fd7194321c"
# A file's name is a stem and one of its endings; the stem tells the class.
_KIMIA_NAMES = {
    "fish": "bonefishes:,occ1 dogfishsharks fish:14,23,28,30 herrings mullets swordfishes "
    "whalesharks",
    "rabbit": "bunny04 desertcottontail easterncottontail marshrabbit pygmyrabbit "
    "mountaincottontail:,occ1,occ2,rot swamprabbit:,occ2",
    "airplane": "f15 f16:,occ1 harrier:,occ1,occ2,occ3 phantom:,occ1 skyhawk:,occ1",
    "greeble": "fgen:1ap,1bp,1ep,1fp,2dp,2fp,3bp,5cp mgen:1bp,2ap,2fp",
    "tool": "tool:04,04bent1,07,08,09,12,17,22,27,38,44",
    "hand": "hand:,2,2occ1,2occ2,2occ3,3,90,bent1,bent2,deform,deform2",
    "human": "dude:0,1,2,4,5,6,7,8,10,11,12",
    "quadruped": "calf:1,2 cat:1,2 cow:1,2 dog:1,2,3 donkey1 fox1",
    "ray": "kk07:28,29,31,32,35,36,37,38,39,40,41",
}
KIMIA_LABELS = {
    f"{stem}{ending}.png": label
    for label, families in enumerate(_KIMIA_NAMES.values())
    for stem, _, endings in (family.partition(":") for family in families.split())
    for ending in endings.split(",")
}
kimia99_folder = partial(find_files, "kimia99", sorted(KIMIA_LABELS), KIMIA_URL, KIMIA_CHECKSUM)

Stroke = list[tuple[float, float, float]]  # The (x, y, radius) through which a round pen passes.


@dataclass(frozen=True, eq=False, repr=False)
class Shapes:
    """Silhouettes whose classes are known.

    `masks` are True on the shape, and their sizes may differ. `labels` index `class_names`. `name`
    is the set's, for titles, and `synthetic` says whether it was generated.
    """

    masks: list[np.ndarray]
    names: list[str]
    labels: np.ndarray
    class_names: tuple[str, ...]
    name: str
    synthetic: bool = False

    def __len__(self) -> int:
        return len(self.masks)

    def __repr__(self) -> str:
        return f"<{self.name}: {len(self)} shapes in {len(self.class_names)} classes>"


def kimia99() -> Shapes:
    """Kimia 99: nine classes of eleven silhouettes, sorted by file name.

    From Kimia's group at Brown University (Sebastian et al., 2004).
    """
    masks, names = read_shapes(kimia99_folder()), sorted(KIMIA_LABELS)
    labels = np.array([KIMIA_LABELS[name] for name in names])
    return Shapes([masks[name] for name in names], names, labels, tuple(_KIMIA_NAMES), "Kimia 99")


def _arc(x: float, radius: float, angles: tuple[float, float], pens: list[float]) -> Stroke:
    turn = np.linspace(*angles, 13)
    pen = np.interp(np.linspace(0, len(pens) - 1, 13), range(len(pens)), pens)
    return list(zip(x + radius * np.cos(turn), radius * np.sin(turn), pen, strict=True))


def _both_sides(*strokes: Stroke) -> list[Stroke]:
    return [[(side * x, y, pen) for x, y, pen in stroke] for stroke in strokes for side in (1, -1)]


_FAMILIES: dict[str, list[Stroke]] = {
    "person": [
        [(0, 0.8, 0.16), (0, 0.6, 0.06), (0, 0.45, 0.17), (0, -0.05, 0.15)],
        *_both_sides([(0, 0.5, 0.09), (0.7, 0.05, 0.05)], [(0, -0.05, 0.12), (0.4, -0.95, 0.06)]),
    ],
    "horse": [
        [(0.45, 0.1, 0.24), (-0.4, 0.1, 0.24), (-0.68, 0.58, 0.11), (-0.95, 0.45, 0.07)],
        [(0.6, 0.25, 0.05), (0.9, -0.1, 0.03)],
        *_both_sides([(0.5, 0, 0.1), (0.58, -0.7, 0.04)], [(0.3, 0, 0.1), (0.28, -0.7, 0.04)]),
    ],
    "fish": [
        [(0, 0.9, 0.08), (0, 0.55, 0.24), (0, 0.1, 0.27), (0, -0.6, 0.06)],
        [(0.15, 0.15, 0.15), (0.48, -0.1, 0.02)],
        *_both_sides([(0, -0.6, 0.08), (0.33, -0.92, 0.02)]),
    ],
    "hand": [
        [(0, -0.6, 0.3), (0, -0.25, 0.42)],
        [(0.25, -0.45, 0.13), (0.82, 0, 0.07)],
        *_both_sides([(0.1, 0, 0.09), (0.16, 0.9, 0.07)], [(0.3, -0.05, 0.09), (0.5, 0.7, 0.07)]),
    ],
    "key": [
        _arc(-0.6, 0.27, (0, 2 * np.pi), [0.08]),
        [(-0.33, 0, 0.06), (0.9, 0, 0.06), (0.9, -0.3, 0.05)],
        [(0.6, 0, 0.05), (0.6, -0.24, 0.05)],
    ],
    "star": [[(0, 0, 0.36), (np.sin(a), np.cos(a), 0.03)] for a in np.arange(5) * 0.4 * np.pi],
    "moon": [_arc(0, 0.7, (-2, 2), [0.03, 0.2, 0.25, 0.2, 0.03])],
    "duck": [
        [(-0.15, -0.25, 0.42), (0.3, -0.25, 0.38), (0.85, 0.1, 0.05)],
        [(-0.35, 0, 0.14), (-0.45, 0.35, 0.12), (-0.48, 0.55, 0.22), (-0.92, 0.47, 0.03)],
    ],
    "mug": [
        *([(x, -0.5, 0.15), (x, 0.5, 0.15)] for x in np.linspace(-0.6, 0.15, 8).tolist()),
        _arc(0.3, 0.36, (-1.6, 1.6), [0.07]),
    ],
    "anchor": [
        [(-0.9, 0, 0.06), (0.75, 0, 0.07)],
        [(-0.55, -0.35, 0.05), (-0.55, 0.35, 0.05)],
        _arc(0, 0.75, (-1.3, 1.3), [0.04, 0.08, 0.04]),
    ],
    "mushroom": [
        [(0, -0.7, 0.2), (0, 0.2, 0.14)],
        *_both_sides([(0, 0.4, 0.36), (0.35, 0.35, 0.3), (0.75, 0.2, 0.12)]),
    ],
    "ring": [_arc(0, 0.7, (0, 2 * np.pi), [0.14])],
}


def synthetic_shapes(
    n_classes: int = 9,
    n_each: int = 11,
    *,
    size: int = 128,
    deformation: float = 1.0,
    occlusion: float = 0.2,
    rotate: bool = True,
    random_state: int | np.random.Generator | None = 0,
) -> Shapes:
    """Draw silhouettes of people, horses, fish, keys and more, each in its own place and size.

    Parameters
    ----------
    n_classes : int
        How many families, up to 12. Some have holes, and most have thin parts.
    n_each : int
        Shapes in each family.
    size : int
        The side of each image, in pixels, from 32 to 4,096.
    deformation : float
        How far shapes bend and thicken. At 0, a family differs only in pose and occlusion.
    occlusion : float
        The chance that a square is added to a shape or cut from it.
    rotate : bool
        Turn and mirror each shape at random.
    random_state : int, Generator or None
    """
    check_count("n_classes", n_classes, 1, len(_FAMILIES))
    check_count("n_each", n_each, 1, 10**5)
    check_count("size", size, 32, 4096)
    if not (0 <= occlusion <= 1 and 0 <= deformation <= 5):
        raise ValueError("occlusion must be from 0 to 1, and deformation from 0 to 5")
    rng = np.random.default_rng(random_state)
    families = tuple(_FAMILIES)[:n_classes]
    masks = [
        _draw(_pen_marks(_FAMILIES[family], deformation, rng), size, occlusion, rotate, rng)
        for family in families
        for _ in range(n_each)
    ]
    names = [f"{family}{index:02d}" for family in families for index in range(n_each)]
    labels = np.arange(n_classes).repeat(n_each)
    return Shapes(masks, names, labels, families, "synthetic shapes", synthetic=True)


def _pen_marks(strokes: list[Stroke], deformation: float, rng: np.random.Generator) -> np.ndarray:
    """Discs (x, y, radius) along the strokes, with their tips jogged and the whole plane bent."""
    marks = []
    for stroke in map(np.array, strokes):
        stroke[-1, :2] += rng.normal(0, 0.05 * deformation, 2)
        marks += [
            np.linspace(a, b, 2 + int(50 * np.linalg.norm(b - a))) for a, b in pairwise(stroke)
        ]
    discs = np.concatenate(marks)
    knots, pushes = rng.uniform(-1, 1, (8, 2)), rng.normal(0, 0.07 * deformation, (8, 2))
    discs[:, :2] += np.exp(-2 * np.square(discs[:, None, :2] - knots).sum(axis=2)) @ pushes
    discs[:, 2] *= rng.lognormal(0, 0.1 * deformation)
    return discs


def _draw(
    discs: np.ndarray, size: int, occlusion: float, rotate: bool, rng: np.random.Generator
) -> np.ndarray:
    places = discs[:, 0] - 1j * discs[:, 1]  # Rows run downwards.
    if rotate:
        mirrored = places if rng.random() < 0.5 else places.conj()
        places = mirrored * np.exp(2j * np.pi * rng.random())
    scale = size * rng.uniform(0.3, 0.45) / np.max(np.abs(places) + discs[:, 2])
    places = places * scale + complex(*rng.uniform(0.46, 0.54, 2)) * size
    image = Image.new("1", (size, size))
    pen = ImageDraw.Draw(image)
    for place, radius in zip(places, discs[:, 2] * scale, strict=True):
        pen.circle((place.real, place.imag), radius, fill=1)
    if rng.random() < occlusion:
        place, half = rng.choice(places), 0.2 * scale
        corners = (place.real - half, place.imag - half, place.real + half, place.imag + half)
        pen.rectangle(corners, fill=int(rng.integers(2)))
    return np.array(image) > 0
