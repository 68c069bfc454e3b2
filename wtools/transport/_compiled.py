"""The loops that NumPy cannot express. Numba is slow to import, so import this file late."""

import numba
import numpy as np


@numba.njit(cache=True, fastmath=True)
def redo_underflows(
    result: np.ndarray, lost: np.ndarray, rows: np.ndarray, log_columns: np.ndarray
) -> None:
    """Where `lost`, set ``result[i, j]`` to the log-sum-exp of ``rows[i] + log_columns[j]``."""
    for i in range(result.shape[0]):
        for j in range(result.shape[1]):
            if lost[i, j]:
                peak, total = -np.finfo(np.float64).max, 0.0
                for k in range(rows.shape[1]):
                    peak = max(peak, rows[i, k] + log_columns[j, k])
                for k in range(rows.shape[1]):
                    gap = rows[i, k] + log_columns[j, k] - peak
                    if gap > -30:
                        total += np.exp(min(gap, 0.0))
                result[i, j] = peak + np.log(max(total, 1.0))


@numba.njit(cache=True)
def sweep_quantiles(
    values: np.ndarray,
    ends: np.ndarray,
    order: np.ndarray,
    owners: np.ndarray,
    by_rows: np.ndarray,
    by_columns: np.ndarray,
) -> None:
    """Integrate the squared gaps between quantile functions, in one pass from level 0 to 1.

    Step i has the height ``values[i]``, ends at the level ``ends[i]`` and belongs to measure
    ``owners[i]``; `order` sorts the ends. When a step ends, its gap to each measure of the other
    side has been constant since the later of their last jumps. That area is added to the row of
    its owner, in `by_rows` or `by_columns`. If the second is empty, the rows meet each other.
    """
    n_rows, n_all = len(by_rows), len(by_rows) + len(by_columns)
    heights, since = values[np.searchsorted(owners, np.arange(n_all))], np.zeros(n_all)
    for step in order:
        owner, end = owners[step], ends[step]
        totals = by_rows[owner] if owner < n_rows else by_columns[owner - n_rows]
        first = n_rows if owner < n_rows < n_all else 0
        height, start = heights[owner], since[owner]
        others, others_since = heights[first:], since[first:]
        for other in range(len(totals)):
            totals[other] += (height - others[other]) ** 2 * (end - max(start, others_since[other]))
        since[owner] = end
        if step + 1 < len(owners) and owners[step + 1] == owner:
            heights[owner] = values[step + 1]


@numba.njit(cache=True)
def assignment(costs: np.ndarray, v: np.ndarray) -> np.ndarray:
    """The cheapest matching of a square matrix, as each column's row.

    Shortest augmenting paths (Jonker and Volgenant, 1987). The columns' potentials `v` may start
    anywhere, and end optimal. A warm start from a similar problem keeps the paths short, and
    SciPy's assignment solver takes none.
    """
    n = len(costs)
    row_of, column_of = np.full(n, -1), np.full(n, -1)
    reach, before, closed = np.empty(n), np.empty(n, np.int64), np.empty(n)
    for start in range(n):
        reach[:], closed[:] = np.inf, 0.0  # closed[j] is infinite once column j is scanned.
        row, offset = start, 0.0
        while True:
            for j in range(n):
                through = costs[row, j] - v[j] + offset + closed[j]
                before[j] = row if through < reach[j] else before[j]
                reach[j] = min(through, reach[j])
            column, nearest = -1, np.inf
            for j in range(n):
                if reach[j] + closed[j] < nearest:
                    column, nearest = j, reach[j]
            closed[column], row = np.inf, row_of[column]
            if row < 0:
                break
            offset = nearest - (costs[row, column] - v[column])
        for j in range(n):
            if closed[j]:
                v[j] += reach[j] - nearest
        while column >= 0:
            row = row_of[column] = before[column]
            column_of[row], column = column, column_of[row]
    return row_of
