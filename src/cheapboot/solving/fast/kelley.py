"""Kelley's cutting planes for many bags, when each row's recourse is a maximum of affine pieces.

The master problem is over (x, θ), with one θ for each block of recourse. Its dual gives a lower
bound, and the cost of a feasible x an upper bound. A bag whose bounds do not meet is left as NaN.
"""

from typing import NamedTuple

import numpy as np

from ...common.inputs import Floats, Ints
from ...common.jit import Kernel, compilable
from .arithmetic import add_rows, bag_sum, copy, gather, keep_larger, switch_pieces
from .simplex import dot, dual_bound, minimise, reset, tolerance

GAP = 1e-9  # between the two bounds, relative to 1 + the value in scaled units
STEP = 0.3  # query this far from the best point towards the master's, which damps zigzags


class Pieces(NamedTuple):
    """Block j of row i costs the maximum over p of ``table[j, p, :, i] @ (x, 1)[support[j]]``.

    Blocks from `n_costs` on are not costs: they are positive where the recourse is infeasible.
    """

    table: Floats
    support: Ints
    counts: Ints  # pieces in each block
    nonzero: Floats  # 1 where table[j, p, c] is not all zero
    varies: Ints  # 1 where it is not constant
    n_costs: int


class Recourse(NamedTuple):
    """Row i minimises over y, with ``(y, x, 1) @ matrix[:, :-1] ≥ 0`` and costs `matrix[:, -1]`.

    Needed when there are too many pieces to list, so that they are found as the bags need them.
    """

    matrix: Floats
    places: Ints  # of the entries that vary, in the flattened matrix
    entries: Floats  # their values in each row
    found: Ints  # how many pieces each row has had; empty if all pieces are listed
    fixed: bool  # y's coefficients do not vary, so one row's basis can start the next


@compilable
def _load(
    pieces: Pieces, bag: Ints, own: Floats, totals: Floats, chosen: Ints, fresh: bool
) -> None:
    """Copy the bag's pieces side by side, and sum the first piece of each block."""
    chosen.fill(0)
    for j in range(len(own)):
        for c in range(own.shape[2]):
            totals[j, c] = bag_sum(pieces.table[j, 0, c], bag) if pieces.nonzero[j, 0, c] else 0.0
            for p in range(pieces.counts[j]):
                if fresh or pieces.varies[j, p, c]:
                    gather(own[j, p, c], pieces.table[j, p, c], bag)


@compilable
def _maximise(pieces: Pieces, j: int, x: Floats, own: Floats, work: Floats, choice: Ints) -> None:
    """Put block j's value in each row into work[0], and the piece that gives it into `choice`."""
    best, scores, weights = work[0], work[1], np.empty(own.shape[2])
    best.fill(-np.inf)
    for p in range(pieces.counts[j]):
        for c in range(len(weights)):
            weights[c] = x[pieces.support[j, c]] * pieces.nonzero[j, p, c]
        scores.fill(0.0)
        add_rows(scores, weights, own[j, p])
        keep_larger(best, choice, scores, p)


@compilable
def _find_pieces(
    recourse: Recourse, pieces: Pieces, bag: Ints, x: Floats, modelled: Floats, radius: float
) -> float:
    """Solve each row's recourse at x; keep the pieces that beat `modelled`, and correct it.

    Returns the total cost, or NaN if some row has no certified optimum.
    """
    matrix, width = recourse.matrix, pieces.table.shape[2]
    n, m, flat = len(matrix) - width, matrix.shape[1] - 1, matrix.reshape(-1)
    y, edges, basis = np.empty(n), np.empty((n, n)), np.empty(n, np.int64)
    cost, duals, offsets, point = np.empty(n), np.empty(n), np.empty(m), np.empty(width)
    for c in range(width):
        point[c] = x[pieces.support[0, c]]
    total = 0.0
    for i in range(len(bag)):
        row = bag[i]
        for e in range(len(recourse.places)):
            flat[recourse.places[e]] = recourse.entries[row, e]
        for c in range(n):
            cost[c] = matrix[c, m]
        offsets.fill(0.0)
        add_rows(offsets, point, matrix[n:])
        if i % 256 == 0 or not recourse.fixed:  # a fresh start also clears rounding error
            reset(y, edges, basis, radius)
        if not minimise(cost, matrix[:n], offsets, y, edges, basis, radius):
            return np.nan
        value = dot(cost, y)
        if value > modelled[i] + GAP / 10 * (1 + abs(value)):
            bound = dual_bound(cost, matrix[:n], offsets, y, edges, basis, duals)
            if value - bound > GAP * (1 + abs(value)) + 100 * tolerance(y):
                return np.nan
            slots = pieces.table.shape[1]
            slot = recourse.found[row] % slots
            for c in range(width):
                slope = 0.0
                for j in range(n):
                    slope -= duals[j] * matrix[n + c, basis[j]]
                for p in range(slot, slot + 1 if recourse.found[row] else slots):
                    pieces.table[0, p, c, row] = slope
            recourse.found[row] += 1
            pieces.counts[0] = max(pieces.counts[0], slot + 1)
        modelled[i] = value
        total += value
    return total


def _solve_bags(
    first: int,
    last: int,
    bags: Ints,
    linear: Floats,
    normals: Floats,
    offsets: Floats,
    n_constraints: int,
    pieces: Pieces,
    recourse: Recourse,
    radius: float,
    centre: Floats,
    values: Floats,
    points: Floats,
    row_costs: Floats,
) -> None:
    k, d, n = bags.shape[1], len(centre) - 1, len(normals)
    n_blocks, slots, width, _ = pieces.table.shape
    listed, fresh = len(recourse.found) == 0, True
    own, totals = np.empty((n_blocks, slots, width, k)), np.empty((n_blocks, width))
    chosen, choice, work = (
        np.empty((n_blocks, k), np.int64),
        np.zeros(k, np.int64),
        np.empty((2, k)),
    )
    z, edges, basis = np.empty(n), np.empty((n, n)), np.empty(n, np.int64)
    cost, duals, x, best = np.ones(n), np.empty(n), np.ones(d + 1), np.ones(d + 1)
    for b in range(first, last):
        bag, m, upper = bags[b], n_constraints, np.inf
        copy(cost[:d], linear[b])
        reset(z, edges, basis, radius)
        copy(best, centre)
        if np.isnan(centre[0]) or n_blocks == 0:  # no earlier bag has left a feasible point
            if not minimise(cost, normals, offsets[:m], z, edges, basis, radius):
                continue
            copy(best[:d], z)
        for round_ in range(50):
            if not listed:
                _load(pieces, bag, own, totals, chosen, fresh)
                _maximise(pieces, 0, best, own, work, choice)
                for i in range(k):
                    work[0, i] = work[0, i] if recourse.found[bag[i]] else -np.inf
                total = _find_pieces(recourse, pieces, bag, best, work[0], radius)
                upper = dot(linear[b], best) + total / k
                gap = upper - dot(cost, z) - linear[b, d]
                if np.isnan(upper) or (round_ > 0 and gap <= GAP / 2 * (1 + abs(upper))):
                    break
            _load(pieces, bag, own, totals, chosen, fresh)
            fresh, upper, at_master, first_query = False, np.inf, n_blocks == 0, True
            copy(x, best)
            while m + pieces.n_costs <= len(offsets):
                value, m_before, small = dot(linear[b], x), m, tolerance(z)
                for j in range(pieces.n_costs):
                    _maximise(pieces, j, x, own, work, choice)
                    switch_pieces(totals[j], own[j], chosen[j], choice)
                    normals[:, m].fill(0.0)
                    normals[d + j, m], offsets[m], slack = 1.0, 0.0, z[d + j]
                    for c in range(width):
                        place, slope = pieces.support[j, c], totals[j, c] / k
                        value += slope * x[place]
                        if place < d:
                            normals[place, m] -= slope
                            slack -= slope * z[place]
                        else:
                            offsets[m] -= slope
                    if first_query or slack + offsets[m] < -2 * small:
                        m += 1  # keep the cut
                if value < upper or (at_master and m == m_before):
                    upper = value
                    copy(best, x)
                if m > m_before and not minimise(
                    cost, normals, offsets[:m], z, edges, basis, radius
                ):
                    upper = np.nan
                    break
                if upper - dot(cost, z) - linear[b, d] <= tolerance(best) or (
                    at_master and m == m_before
                ):
                    break
                first_query, at_master = False, m == m_before
                for c in range(d):
                    x[c] = z[c] if at_master else best[c] + STEP * (z[c] - best[c])
            if listed or np.isnan(upper):
                break
            upper = np.nan  # only the recourse itself can confirm it
        lower = dual_bound(cost, normals, offsets, z, edges, basis, duals) + linear[b, d]
        certified = (
            abs(upper - lower) <= GAP * (1 + abs(upper)) + 10 * tolerance(best) and upper < np.inf
        )
        for j in range(pieces.n_costs, n_blocks):
            _maximise(pieces, j, best, own, work, choice)
            certified &= work[0].max() <= 100 * tolerance(best)
        if not certified or np.abs(best).max() > radius / 2:
            continue
        values[b] = upper
        copy(points[b], best)
        copy(centre, best)
        for j in range(pieces.n_costs if row_costs.size else 0):
            if listed:
                _maximise(pieces, j, best, own, work, choice)
            add_rows(row_costs[b], centre[d:], work)


solve_bags = Kernel(_solve_bags, patience=4.0)
