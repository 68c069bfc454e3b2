"""Silhouettes of known classes, and Kimia 99."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from wtools.datasets._sources import find_files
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


@dataclass(frozen=True, eq=False, repr=False)
class Shapes:
    """Silhouettes whose classes are known.

    Attributes
    ----------
    masks : list of ndarray of bool
        True on the shape. Sizes may differ.
    names : list of str
        A name for each shape.
    labels : ndarray of int
        Each shape's class, as an index into `class_names`.
    class_names : tuple of str
        The classes.
    name : str
        The set's name, for titles.
    synthetic : bool
        Whether the shapes were generated.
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


def kimia99_folder() -> Path:
    return find_files("kimia99", sorted(KIMIA_LABELS), KIMIA_URL, KIMIA_CHECKSUM)


def kimia99() -> Shapes:
    """Kimia 99: nine classes of eleven silhouettes, sorted by file name.

    From Kimia's group at Brown University (Sebastian et al., 2004).
    """
    masks, names = read_shapes(kimia99_folder()), sorted(KIMIA_LABELS)
    labels = np.array([KIMIA_LABELS[name] for name in names])
    return Shapes([masks[name] for name in names], names, labels, tuple(_KIMIA_NAMES), "Kimia 99")
