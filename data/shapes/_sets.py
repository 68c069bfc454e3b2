"""The collections of shapes that are scored. A seed draws another set of the same kind."""

from pathlib import Path

import matplotlib as mpl
import numpy as np
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage

Collection = tuple[list[np.ndarray], np.ndarray]  # Masks, and their classes.

FONTS = Path(mpl.get_data_path(), "fonts", "ttf")
SYMBOLS = "☁☂☃☄★☎☘☚☝☠☤☥☭☮☯☽♀♔♚♛♜♝♞♟♠♣♥♨♪♫⚐⚒⚓⚔⚖⚗⚘⚜⚡⚱✂✈✊✌✎✒✔✘✚✦✿❀❖❡❤❦❧➤➳➽☔☕☛⛀"
SIDE = 160


def _glyph(character: str, font: ImageFont.FreeTypeFont) -> np.ndarray:
    page = Image.new("1", (2 * SIDE, 2 * SIDE))
    ImageDraw.Draw(page).text((SIDE, SIDE), character, fill=1, font=font, anchor="mm")
    return np.array(page.crop(page.getbbox())) > 0


def letters(alphabet: str) -> Collection:
    """Letters in the 16 DejaVu and STIX text faces that matplotlib ships."""
    paths = sorted([*FONTS.glob("DejaVu*.ttf"), *FONTS.glob("STIXGeneral*.ttf")])
    fonts = [ImageFont.truetype(path, 110) for path in paths if "Display" not in path.name]
    masks = [_glyph(letter, font) for letter in alphabet for font in fonts]
    return masks, np.arange(len(alphabet)).repeat(len(fonts))


def symbols(seed: int, n_classes: int = 30, n_each: int = 12) -> Collection:
    """Solid pictograms of DejaVu Sans, each stretched, bent and at times partly hidden."""
    rng, font = np.random.default_rng(seed), ImageFont.truetype(FONTS / "DejaVuSans.ttf", 130)
    masks = []
    for character in rng.choice(list(SYMBOLS), n_classes, replace=False):
        solid = ndimage.binary_fill_holes(
            ndimage.binary_dilation(np.pad(_glyph(character, font), 4))
        )
        strength = rng.uniform(0.6, 1.5)  # Real classes are not equally varied.
        masks += [_hidden(_warped(solid, strength, rng), rng) for _ in range(n_each)]
    return masks, np.arange(n_classes).repeat(n_each)


def creatures(seed: int, n_classes: int = 30, n_each: int = 12) -> Collection:
    """Bodies with two to six jointed limbs. A class shares its limbs, and not their angles."""
    rng, masks = np.random.default_rng(seed), []
    for _ in range(n_classes):
        body = rng.uniform([0.05, 0.12, 0.12], [0.45, 0.32, 0.32])  # Half a length, and two radii.
        # A limb's place on the body, angle, length, bend, and radii at its root and its tip.
        low, high = [-1, 0, 0.2, -0.7, 0.05, 0.02], [1, 2 * np.pi, 0.45, 0.7, 0.13, 0.1]
        limbs, swing = rng.uniform(low, high, (rng.integers(2, 7), 6)), rng.uniform(0.08, 0.3)
        for _ in range(n_each):
            posed = limbs + rng.normal(
                0, [0.05, swing, 0.02, 1.5 * swing, 0.005, 0.005], limbs.shape
            )
            masks.append(_hidden(_warped(_creature(body, posed), 0.5, rng), rng))
    return masks, np.arange(n_classes).repeat(n_each)


def _creature(body: np.ndarray, limbs: np.ndarray) -> np.ndarray:
    strokes = [((-body[0], body[1]), (body[0], body[2]))]
    for place, angle, length, bend, root, tip in limbs:
        start = place * body[0]
        joint = start + (length + 0.1) * np.exp(1j * angle)
        end = joint + length * np.exp(1j * (angle + bend))
        strokes += [
            ((start, root), (joint, (root + tip) / 2)),
            ((joint, (root + tip) / 2), (end, tip)),
        ]
    page = Image.new("1", (SIDE, SIDE))
    pen, scale = ImageDraw.Draw(page), SIDE / 3.2
    for centre, radius in np.concatenate([np.linspace(a, b, 40) for a, b in strokes]) * scale:
        pen.circle((centre.real + SIDE / 2, centre.imag + SIDE / 2), max(radius.real, 1), fill=1)
    return np.array(page) > 0


def _warped(mask: np.ndarray, strength: float, rng: np.random.Generator) -> np.ndarray:
    """Turned and mirrored at random, stretched, and bent by a smooth field."""
    pixels = np.argwhere(mask)
    middle = pixels.mean(axis=0)
    reach = np.linalg.norm(pixels - middle, axis=1).max()
    grid = (np.indices((SIDE, SIDE)).reshape(2, -1).T / SIDE - 0.5) * 3.2
    turn = np.linalg.qr(rng.normal(size=(2, 2))).Q * rng.choice([-1, 1], 2)
    grid = grid @ turn @ (np.eye(2) + rng.normal(0, 0.08 * strength, (2, 2)))
    knots, pushes = rng.uniform(-1, 1, (10, 2)), rng.normal(0, 0.09 * strength, (10, 2))
    grid += np.exp(-3 * np.square(grid[:, None] - knots).sum(axis=2)) @ pushes
    grey = ndimage.map_coordinates(mask.astype(float), (middle + reach * grid).T, order=1)
    return grey.reshape(SIDE, SIDE) > 0.5


def _hidden(mask: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Three times in ten, a disc is cut from the shape or laid over its edge."""
    if rng.random() > 0.3:
        return mask
    edge = np.argwhere(mask & ~ndimage.binary_erosion(mask))
    radius = rng.uniform(0.25, 0.5) * np.sqrt(edge.var(axis=0).sum())
    disc = radius > np.linalg.norm(np.indices(mask.shape).T - rng.choice(edge), axis=2).T
    return mask | disc if rng.random() < 0.4 else mask & ~disc
