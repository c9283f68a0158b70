"""A program tied to its data: each bag goes to the fast path, and what that leaves to a solver."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ..common.inputs import Floats, Ints
from ..common.seam import Solution, SolveError
from .backends import Outcome, solve_linear, solve_with_clarabel, solve_with_highs
from .conic import CURVED, ConicForm
from .decision import DecisionLayout
from .extensive import ExtensiveForm, Stacked, broken_rows
from .fast import find_fast_path

ADVICE = {
    "infeasible": "No decision suits all its rows. Add recourse that is always open, such as a "
    "penalised shortfall, or relax a constraint.",
    "unbounded": "Bound the decision and the recourse, or use larger bags.",
    "infeasible or unbounded": "Bound every variable, and add recourse that is always open.",
}


class ConicBagSolver:
    """Implements `BagSolver`. It holds only arrays, so that it can be sent to any worker."""

    def __init__(
        self,
        form: ConicForm,
        features: Floats,
        layout: DecisionLayout,
        maximize: bool,
        solver: str | None,
        options: dict[str, Any],
    ):
        self.form = form = form.scaled(features)
        self.features, self.n_rows, self.layout = features, len(features), layout
        self.cost_unit = -form.cost_unit if maximize else form.cost_unit
        self.decision_unit = np.where(form.decision < 0, 0, form.col_unit[form.decision])
        self.fast = find_fast_path(form, features) if solver is None else None
        self.merges_rows, self._backend = _choose_backend(form, solver, options)
        if self.fast and options:  # no bag may ever reach the solver, so try its options now
            self._backend(ExtensiveForm(form, features[:1], 1.0).stacked)

    def batch_size(self, k: int) -> int:
        return self.fast.batch_size(k) if self.fast else 2 if self.form.is_integer.any() else 8

    def values(self, bags: Ints) -> Floats:
        return self._solve_bags(bags, details=False)[0]

    def values_and_costs(self, bags: Ints) -> tuple[Floats, Floats]:
        values, _, costs = self._solve_bags(bags, details=True)
        return values, costs

    def solve(self, rows: Ints) -> Solution:
        bounds, decisions, costs = self._solve_bags(np.asarray(rows)[None], details=True)
        decision = self.layout.unflatten(decisions[0] * self.decision_unit + 0.0)
        return Solution(value=float(costs.mean()), decision=decision, bound=float(bounds[0]))

    def costs(self, decision: Any, rows: Ints | None = None) -> Floats:
        rows = np.arange(self.n_rows) if rows is None else np.asarray(rows)
        z = self._checked_candidate(self.layout.flatten(decision), rows)
        costs = self.fast.costs(z, rows) if self.fast else np.full(len(rows), np.nan)
        left = np.isnan(costs)
        if left.any():
            distinct, where = self._distinct(rows[left])
            # Branch and bound cannot tell that the rows are separate problems.
            own = ~self.form.shared_cols
            size = 1 if self.form.is_integer[own].any() else 1 + 800 // (1 + own.sum())
            blocks = np.split(distinct, range(size, len(distinct), size))
            costs[left] = np.concatenate([self._recourse(block, z) for block in blocks])[where]
        return costs * self.cost_unit

    def _solve_bags(self, bags: Ints, *, details: bool) -> tuple[Floats, Floats, Floats]:
        """Each bag's bound and, with `details`, its decision and its rows' costs."""
        bags = np.ascontiguousarray(bags, dtype=np.uint32)
        values = np.full(len(bags), np.nan)
        decisions = np.empty((len(bags), len(self.form.decision) * details))
        costs = np.empty((len(bags), bags.shape[1] * details))
        if self.fast:
            self.fast.solve(bags, values, decisions, costs)
        for j in np.flatnonzero(np.isnan(values)):
            rows, where = self._distinct(bags[j])
            problem = ExtensiveForm(self.form, self.features[rows], np.bincount(where))
            outcome = self._backend(problem.stacked)
            if not np.isfinite(outcome.bound) or (details and outcome.solution is None):
                raise SolveError(_failure(outcome, bags[j]))
            values[j] = (outcome.bound + problem.offset) / bags.shape[1]
            if details and outcome.solution is not None:
                decisions[j], distinct_costs = problem.unpack(outcome.solution)
                costs[j] = distinct_costs[where]
        return values * self.cost_unit, decisions, costs * self.cost_unit

    def _distinct(self, rows: Ints) -> tuple[Ints, Ints]:
        """One row for each set of equal rows, in order of appearance, and each row's set."""
        if not self.merges_rows:
            return rows, np.arange(len(rows))
        # Compare rows as bytes. The zeros give a key even to a row with no features.
        keyed = np.column_stack([self.features[rows], np.zeros(len(rows))])
        keys = np.ascontiguousarray(keyed).view(f"V{keyed.shape[1] * 8}").ravel()
        _, first, where = np.unique(keys, return_index=True, return_inverse=True)
        return rows[np.sort(first)], np.argsort(np.argsort(first))[where]

    def _checked_candidate(self, flat: Floats, rows: Ints) -> Floats:
        """The candidate in the form's columns, once it meets the constraints on it alone."""
        form, z = self.form, np.zeros(self.form.n_cols + 1)
        z[form.decision] = flat / form.col_unit[form.decision]
        z[-1] = 1
        whole = np.append(form.is_integer, False)
        if np.any(np.abs(z - np.round(z))[whole] > 1e-6):
            raise ValueError(f"the candidate {flat} is fractional where it must be an integer")
        if not np.allclose(z[form.decision] * self.decision_unit, flat, rtol=1e-6, atol=0):
            raise ValueError("the candidate lacks its variable's declared symmetry or sparsity")
        z[whole] = np.round(z[whole])
        needs_more = ~form.in_cost & ~np.isin(form.col, [*form.decision, form.n_cols])
        alone = (form.row_kind != CURVED) & ~np.isin(np.arange(form.n_rows), form.row[needs_more])
        if broken_rows(form, self.features[:1], z, alone & form.shared_rows).any():
            raise ValueError(
                f"the candidate {flat} is infeasible: it breaks a constraint or a bound"
            )
        if (alone & ~form.shared_rows).any():
            broken = broken_rows(form, self.features[rows], z, alone & ~form.shared_rows)
            if broken.any():
                raise SolveError(f"the candidate is infeasible in row {rows[broken.argmax()]}")
        return z

    def _recourse(self, rows: Ints, z: Floats) -> Floats:
        """The rows' costs at a fixed decision. After a failure, halve them to name the row."""
        problem = ExtensiveForm(self.form, self.features[rows], 1.0, z[self.form.decision])
        if problem.n == 0 and not problem.stacked.cones:
            return problem.unpack(np.zeros(0))[1]
        outcome = self._backend(problem.stacked)
        if outcome.solution is not None:
            return problem.unpack(outcome.solution)[1]
        if len(rows) > 1:
            return np.concatenate([self._recourse(half, z) for half in np.array_split(rows, 2)])
        if outcome.status == "infeasible":
            raise SolveError(
                f"the candidate is infeasible in row {rows[0]}: it breaks a constraint, or leaves "
                "no feasible recourse"
            )
        raise SolveError(f"the candidate's cost in row {rows[0]} was not found ({outcome.status})")


def _choose_backend(
    form: ConicForm, solver: str | None, options: dict[str, Any]
) -> tuple[bool, Callable[[Stacked], Outcome]]:
    """Whether the backend takes problems of changing size, and the backend."""
    if solver is None and form.is_lp and not form.is_integer.any() and not options:
        return True, solve_linear
    if solver in (None, "HIGHS") and form.is_lp:
        return True, partial(solve_with_highs, options=options)
    if solver in (None, "CLARABEL") and not form.is_integer.any():
        return True, partial(solve_with_clarabel, options=options)
    from .any_solver import check_integer_solver, solve_with_cvxpy

    if solver is None:
        check_integer_solver()
    return False, partial(solve_with_cvxpy, options=options, solver=solver)


def _failure(outcome: Outcome, bag: Ints) -> str:
    which = f"the bag of {len(bag)} rows {np.array2string(bag, threshold=8, separator=', ')}"
    if outcome.status in ADVICE:
        return f"{which} is {outcome.status}. {ADVICE[outcome.status]}"
    lacking = "solution" if np.isfinite(outcome.bound) else "bound"
    return (
        f"the solver stopped with no {lacking} on {which} ({outcome.status}). "
        "Raise its limits, or choose another with solver=."
    )
