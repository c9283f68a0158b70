"""Linear programs, solved from work that all bags share. Every answer here is certified."""

from ...common.inputs import Floats
from ..conic import ConicForm
from .affine import AffineCost, BoxPath
from .recourse import CuttingPlanePath


def find_fast_path(form: ConicForm, features: Floats) -> BoxPath | CuttingPlanePath | None:
    """The quickest way that the model's structure allows, if any beats a general solver."""
    if not form.is_lp or form.is_integer.any():
        return None
    cost = AffineCost(form, features)
    if form.shared_cols.all() and form.shared_rows.all() and (box := BoxPath.find(cost)):
        return box
    return CuttingPlanePath.find(cost)
