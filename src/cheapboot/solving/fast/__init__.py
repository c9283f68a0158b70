"""Linear programs, solved from work that all bags share. Every answer here is certified."""

from ...common.inputs import Floats
from ..conic import ConicForm
from .affine import AffineCost, BoxPath
from .integer import MAX_INTEGERS, BranchingPath
from .recourse import CuttingPlanePath


def find_fast_path(
    form: ConicForm, features: Floats
) -> BoxPath | CuttingPlanePath | BranchingPath | None:
    """The quickest way that the model's structure allows, if any beats a general solver."""
    n_integers = form.is_integer.sum()
    if not form.is_lp or n_integers > MAX_INTEGERS or form.is_integer[~form.shared_cols].any():
        return None
    cost, affine = AffineCost(form, features), form.shared_cols.all() and form.shared_rows.all()
    if not n_integers:
        return (affine and BoxPath.find(cost)) or CuttingPlanePath.find(cost)
    relaxed = None if affine else CuttingPlanePath.find(cost)
    return BranchingPath(relaxed) if relaxed and relaxed.pieces else None
