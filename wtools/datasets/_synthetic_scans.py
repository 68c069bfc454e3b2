"""Generated stand-ins for the medical images, for lessons that run with no data."""

import numpy as np

from wtools._messages import check_count
from wtools.datasets._lungs import Slices
from wtools.datasets._medical import DR_GRADES, KL_GRADES
from wtools.readers import GradedImages, check_size


def _spots(grid: np.ndarray, centres: np.ndarray, radius: float) -> np.ndarray:
    """How far each pixel is covered, from 0 to 1, by soft spots at complex `centres`."""
    return np.exp(-((np.abs(grid[..., None] - centres) / radius) ** 2)).max(axis=-1, initial=0)


def _grid(size: int) -> np.ndarray:
    check_size(size)
    side = (np.arange(size) + 0.5) * 2 / size - 1
    return side + 1j * side[:, None]


def synthetic_retinas(n: int = 1600, size: int = 28, seed: int = 0) -> GradedImages:
    """Generated, retina-like images whose lesions grow in number with the grade.

    As in real screening, the healthy grade is the commonest and neighbouring grades overlap.
    Results on these images say nothing about real eyes.

    Parameters
    ----------
    n : int
        The number of images. Of each grade, 65% are for training, 10% for validation and 25%
        for testing.
    size : int
        The side of the images.
    seed : int
        The same seed gives the same images.
    """
    check_count("n", n)
    rng, grid = np.random.default_rng(seed), _grid(size)
    grades = np.searchsorted([0.42, 0.56, 0.76, 0.91], (np.arange(n) + 0.5) / n)
    cycle = ["train", "test", "val", *["train", "train", "test"] * 4, "val", *["train"] * 4]
    split = np.concatenate([np.resize(cycle, count) for count in np.bincount(grades)])
    order = rng.permutation(n)
    images = np.empty((n, size, size, 3), np.uint8)
    for image, grade in zip(images, grades[order], strict=True):
        colour = np.array([0.72, 0.36, 0.16]) * rng.uniform(0.8, 1.15) + rng.normal(0, 0.02, 3)
        retina = (1 - 0.35 * np.abs(grid) ** 2)[..., None] * colour
        optic_disc = np.array([rng.choice([-0.55, 0.55]) + 0.08j * rng.normal()])
        layers = [(_spots(grid, optic_disc, 0.17), (1.0, 0.85, 0.55))]
        severity = max(0, grade + rng.normal(0, 0.5))
        for rate, lesion in ((2.2, (0.25, 0.03, 0.03)), (1.3, (0.95, 0.9, 0.4))):
            count = rng.poisson(0.2 + rate * severity)
            centres = 0.85 * np.sqrt(rng.random(count)) * np.exp(2j * np.pi * rng.random(count))
            layers.append((_spots(grid, centres, 0.08), lesion))
        for cover, shade in layers:
            retina += cover[..., None] * (np.array(shade) - retina)
        retina += rng.normal(0, 0.02, retina.shape)
        image[:] = 255 * retina.clip(0, 1) * (np.abs(grid) < 1)[..., None]
    return GradedImages.from_arrays(
        images,
        grades[order],
        grade_names=DR_GRADES,
        split=split[order],
        kind="fundus",
        name="synthetic retinas",
        synthetic=True,
    )


def synthetic_knees(n: int = 1000, size: int = 32, seed: int = 0) -> GradedImages:
    """Generated, radiograph-like images of two bones, whose gap narrows with the grade.

    Results on these images say nothing about real knees.

    Parameters
    ----------
    n : int
        The number of images. Each person has two, and people are split 70%, 10% and 20%.
    size : int
        The side of the images.
    seed : int
        The same seed gives the same images.
    """
    check_count("n", n)
    rng, grid, people = np.random.default_rng(seed), _grid(size), np.arange(n) // 2
    severity = (rng.normal(size=n)[people] + rng.normal(size=n)) / np.sqrt(2)
    grades = np.searchsorted([-0.3, 0.2, 1.0, 1.9], severity)
    images = np.empty((n, size, size))
    for image, seen in zip(images, severity + rng.normal(0, 0.4, n), strict=True):
        knee = grid - complex(*rng.normal(0, 0.05, 2))
        from_joint = np.abs(knee.imag + 0.1 * np.exp(-((knee.real / 0.2) ** 2)))
        inside = np.minimum(
            from_joint - 0.13 + 0.045 * seen, 0.8 - np.abs(knee.real) - from_joint / 4
        )
        bone = (0.5 + inside * size / 2).clip(0, 1) * rng.uniform(0.4, 0.6)
        image[:] = (0.25 + bone + rng.normal(0, 0.05, grid.shape)).clip(0, 1)
    return GradedImages.from_arrays(
        images,
        grades,
        grade_names=KL_GRADES,
        patients=people,
        split=np.repeat(["train", "val", "test"], [7, 1, 2])[people % 10],
        name="synthetic knees",
        synthetic=True,
    )


def synthetic_lungs(n: int = 160, size: int = 64, seed: int = 0) -> Slices:
    """Generated, CT-like slices in two equal groups: clear lungs, and lungs with hazy patches.

    Results on these images say nothing about real lungs.

    Parameters
    ----------
    n : int
        The number of images.
    size : int
        The side of the images.
    seed : int
        The same seed gives the same images.
    """
    check_count("n", n, 2)
    rng, grid = np.random.default_rng(seed), _grid(size)
    labels = (np.arange(n) >= n / 2).astype(np.int64)
    images = np.empty((n, size, size))
    for image, is_hazy in zip(images, labels, strict=True):
        body = (grid - complex(*rng.normal(0, 0.04, 2))) / rng.uniform(0.85, 1.05)
        chest = np.hypot(body.real / 0.92, body.imag / 0.75) < 1
        lungs = np.hypot((np.abs(body.real) - 0.42) / 0.3, body.imag / rng.uniform(0.45, 0.6)) < 1
        count = is_hazy * rng.integers(2, 6)
        sides = rng.choice([-1, 1], count) * rng.uniform(0.4, 0.65, count)
        haze = _spots(body, sides + 1j * rng.uniform(0, 0.45, count), 0.18)
        shades = np.where(lungs, 0.12 + 0.5 * haze, 0.75) + rng.normal(0, 0.03, grid.shape)
        image[:] = chest * shades.clip(0, 1)
    return Slices(images, labels, ("clear", "hazy"), "synthetic lungs", synthetic=True)
