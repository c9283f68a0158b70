"""Where statistics meets solving: given rows and bags of row numbers, what did each solve find?

Values and costs are in the user's sense: profits, if the program maximises.
"""

from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

from .inputs import Floats, Ints


class SolveError(ValueError):
    """A bag or a row is infeasible or unbounded, or the solver stopped with no bound."""


@dataclass(frozen=True)
class Solution:
    """The solution of a sample average approximation."""

    value: float  # the mean cost of `decision` on the rows
    decision: Any  # an array, or a list of arrays if the program has a list of variables
    bound: float  # no decision beats this; it differs from `value` if an integer solve stops early


class BagSolver(Protocol):
    """A program tied to n rows of data. `bags` is an integer array of shape (D, k)."""

    @property
    def n_rows(self) -> int: ...

    def batch_size(self, k: int) -> int:
        """How many bags of k rows to pass at once. The same for any number of workers."""

    def values(self, bags: Ints) -> Floats:
        """Each bag's optimal value H_k, or the solver's dual bound on it. Shape (D,)."""

    def values_and_costs(self, bags: Ints) -> tuple[Floats, Floats]:
        """`values`, and the cost of each bag's rows at that bag's own solution. Shape (D, k)."""

    def solve(self, rows: Ints) -> Solution:
        """The solution for one bag."""

    def costs(self, decision: Any, rows: Ints | None = None) -> Floats:
        """h(decision, row) for the given rows, or for all."""


@runtime_checkable
class Program(Protocol):
    """Anything that can be bagged as a stochastic program."""

    @property
    def maximize(self) -> bool: ...

    def bind(self, data: Any) -> BagSolver:
        """Check the data, and do once the work that all its bags share."""
