"""The permutation test of a distance on a line. Once values are sorted, only their counts move."""

from collections.abc import Iterator
from functools import partial
from itertools import combinations, islice, product
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import comb

from wtools._messages import progress_bar
from wtools.transport._line import monotone_pieces
from wtools.transport._pool import Pool

# A batch has at least this many splits, and otherwise as many as fit in the processor's cache.
FEWEST, STRIP = 4, 12_500  # Longer rows are summed a strip of columns at a time.
EXACT_WORK = 5_000_000  # Splits times their size. It admits 10 against 10, and 17 pairs.
MANY_TIES = 15  # From this many observations of each value, it is faster to draw their counts.


class Outcome(NamedTuple):
    p: int
    pvalue: float
    chance: float  # The mean distance over the splits.
    is_exact: bool
    n_tested: int


def permutation_test(
    pool: Pool, p: int, n_permutations: int, rng: np.random.Generator, progress: bool
) -> Outcome:
    splits, totals = _Splits(pool), pool.counts.sum(axis=0)
    width = max(len(totals), splits.n_singles + 2 * splits.n_pairs)
    is_exact = splits.number <= max(n_permutations, EXACT_WORK / width)
    distances = _Distances(pool.values, totals, p)
    (observed,) = distances(pool.counts[:1])
    deal = splits.listed if is_exact else partial(splits.drawn, rng)
    if splits.blocks is None and not is_exact and width > MANY_TIES * len(totals):
        deal, width = partial(rng.multivariate_hypergeometric, totals, splits.hand), len(totals)
    elif splits.blocks is None:  # Each observation gets a column.
        distances = _Distances(pool.values.repeat(totals), np.ones(width, int), p)
    # A tie is a hit, also where the values or the sum were rounded.
    least = observed * (1 - 1e-12) - 2 * np.spacing(np.abs(pool.values).max())
    number = round(splits.number) if is_exact else n_permutations
    batch = max(FEWEST * STRIP // width, FEWEST)
    hits, summed = 0, 0.0
    for done in progress_bar(range(0, number, batch), "permuting", progress):
        found = distances(deal(min(batch, number - done)))
        hits, summed = hits + int((found >= least).sum()), summed + float(found.sum())
    pvalue = hits / number if is_exact else (1 + hits) / (1 + number)
    return Outcome(p, pvalue, summed / number, bool(is_exact), int(totals.sum()))


class _Distances:
    """For each row of counts of `values`, the distance from those to the rest of `totals`."""

    def __init__(self, values: np.ndarray, totals: np.ndarray, p: float) -> None:
        self.values, self.p = values, p
        self.gaps, self.pooled = np.diff(values, append=values[-1]), totals.cumsum(dtype=float)

    def __call__(self, counts: np.ndarray) -> np.ndarray:
        below, n_all = counts.cumsum(axis=1, dtype=np.int32), self.pooled[-1]
        n = below[:, -1:].astype(float)
        if self.p == 1:  # The area between the CDFs, whose difference is this over n (n_all - n).
            area = np.zeros(len(counts))
            for part in (slice(start, start + STRIP) for start in range(0, len(self.gaps), STRIP)):
                heights = below[:, part] * n_all
                heights -= n * self.pooled[part]
                area += np.abs(heights, out=heights) @ self.gaps[part]
            return area / (n * (n_all - n))[:, 0]
        i, j, masses = monotone_pieces(below / n, (self.pooled - below) / (n_all - n))
        return np.vecdot(masses, np.abs(self.values[i] - self.values[j]) ** self.p) ** (1 / self.p)


class _Splits:
    """The ways to deal a pool into two groups. Both methods give one group's counts, in rows.

    A block is one observation, or all that a patient has in one group. A patient who is in both
    gives a pair of blocks, one to each. The single blocks are dealt, so that each group has as many
    as it had.
    """

    def __init__(self, pool: Pool) -> None:
        self.blocks, self.n_pairs, hands = None, 0, pool.counts.sum(axis=1)
        if pool.by_patient is not None:
            (a, b), is_in = pool.by_patient, pool.sizes > 0
            is_pair = is_in.all(axis=0)
            self.blocks = sparse.vstack([(a + b)[~is_pair], a[is_pair], b[is_pair]], "csr")
            self.n_pairs, hands = int(is_pair.sum()), is_in[:, ~is_pair].sum(axis=1)
        # The distance is symmetric, so it is enough to deal the smaller group.
        self.n_singles, self.hand = int(hands.sum()), int(hands.min())
        self.number = float(comb(self.n_singles, self.hand)) * 2.0 ** min(self.n_pairs, 1000)
        self._unlisted = self._every()

    def drawn(self, rng: np.random.Generator, size: int) -> np.ndarray:
        """The blocks with the lowest random keys: several times faster than a shuffle."""
        dealt = np.zeros((size, self.n_singles), bool)
        while np.count_nonzero(dealt) < size * self.hand:  # Again, if two keys tie at the cut.
            keys = rng.integers(2**32, size=dealt.shape, dtype=np.uint32)
            dealt = keys < np.partition(keys, self.hand)[:, self.hand, None]
        if self.blocks is None:
            return dealt
        stays = rng.random((size, self.n_pairs)) < 0.5
        return np.hstack([dealt, stays, ~stays]) @ self.blocks

    def listed(self, size: int) -> np.ndarray:
        """The next of all the splits."""
        dealt = np.zeros((size, self.n_singles + 2 * self.n_pairs), bool)
        np.put_along_axis(dealt, np.array(list(islice(self._unlisted, size))), True, axis=1)
        return dealt if self.blocks is None else dealt @ self.blocks

    def _every(self) -> Iterator[tuple[int, ...]]:
        pairs = np.arange(2 * self.n_pairs).reshape(2, -1).T + self.n_singles
        for hand in combinations(range(self.n_singles), self.hand):
            for sides in product(*pairs.tolist()):
                yield hand + sides
