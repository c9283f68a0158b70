"""The study behind Figures 2 to 5: its shortcut, its pooling and its plan."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from cheapboot.experiments.checks import agrees, mean_error
from paper.studies import paper_coverage as study


@pytest.mark.parametrize("replace", [True, False])
def test_the_shortcut_has_the_law_of_the_literal_algorithm(replace):
    """On one data set the estimate varies only through its bags, which is what is approximated."""
    rng = np.random.default_rng(0)
    data = rng.normal(size=125)
    data -= data.mean()  # near the kink, where the spread of a bag's mean matters most
    runs = [
        [method(data, 100, replace, rng) for _ in range(300)]
        for method in (study.literal, study.shortcut)
    ]
    estimates = [np.array([run.estimate for run in method]) for method in runs]
    replicates = [np.ravel([run.replicates for run in method]) for method in runs]
    for literal, shortcut in estimates, replicates:
        assert stats.ks_2samp(literal, shortcut).pvalue > 1e-4
        a, b = (literal - literal.mean()) ** 2, (shortcut - shortcut.mean()) ** 2
        assert agrees(a.mean(), b.mean(), np.hypot(mean_error(a), mean_error(b)))


def test_batches_pool_and_the_literal_algorithm_is_preferred():
    def batch(method, coverage, width, width_se):
        point = {"scheme": "U", "k": 5, "n": 10, "n_resamples": 1, "replications": 100}
        rates = dict.fromkeys(study.RATES, coverage)
        return point | rates | {"method": method, "width": width, "width_se": width_se}

    batches = [("shortcut", 0.5, 9, 1), ("literal", 0.9, 1, 0.3), ("literal", 1, 3, 0.4)]
    table = pd.DataFrame([batch(*values) for values in batches])
    (row,) = study.plotted(table).itertuples()
    assert (row.method, row.replications) == ("literal", 200)
    assert (row.coverage, row.width, row.width_se) == pytest.approx((0.95, 2, 0.25))
    assert (row.coverage_low, row.coverage_high) == stats.binomtest(190, 200).proportion_ci()


@pytest.mark.parametrize("full", [False, True])
def test_the_plan_reaches_every_point_in_equal_batches(full):
    points = pd.DataFrame(study.cells(full)).groupby(["method", "scheme", "k", "n"]).replications
    assert (points.nunique() == 1).all()
    assert points.sum().index.droplevel(0).nunique() == len(study.FIGURES) * len(study.RATIOS)
