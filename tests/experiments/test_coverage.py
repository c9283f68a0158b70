"""The coverage study counts correctly, and the Monte Carlo checks can fail."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from cheapboot.experiments.checks import agrees, at_least, exceeds, notebook_rng, rate_error
from cheapboot.experiments.coverage import coverage_study, proportion


def normal_interval(rng):
    centre = rng.normal()
    return centre - 1, centre + 1


def test_counts_and_widths_of_known_intervals():
    ends = iter([(0, 2), (1, 1), (2, 6), (-3, -1)])
    row = coverage_study(lambda rng: next(ends), 1, n_replications=4).loc["interval"]
    assert (row.coverage, row.width, row.replications) == (0.5, 2, 4)
    assert row.width_se == pytest.approx(np.std([2, 0, 4, 2], ddof=1) / 2)


def test_named_intervals_truths_and_one_sided_slack():
    named = {"low": (1, np.inf), "high": (-np.inf, 2), "result": SimpleNamespace(low=0, high=5)}
    table = coverage_study(lambda rng: named, {"low": 4, "high": 3, "result": 5}, n_replications=2)
    assert table.coverage.to_dict() == {"low": 1, "high": 0, "result": 1}
    assert table.width.to_dict() == {"low": 3, "high": -1, "result": 5}


def test_coverage_of_a_normal_interval_is_right_and_seeded():
    table, again = (coverage_study(normal_interval, 0, n_replications=2000, rng=0) for _ in "ab")
    pd.testing.assert_frame_equal(table, again)
    truth = 2 * stats.norm.cdf(1) - 1
    assert agrees(table.coverage, truth, rate_error(truth, 2000))


def test_nan_is_not_counted_as_a_miss():
    with pytest.raises(ValueError, match="NaN"):
        coverage_study(lambda rng: (np.nan, 1), 0, n_replications=2)


def test_the_binomial_interval_leaves_equal_tails():
    rate, low, high = proportion(17, 20)
    assert rate == 0.85
    assert [stats.binom.sf(16, 20, low), stats.binom.cdf(17, 20, high)] == pytest.approx(
        [0.025] * 2
    )
    assert proportion(20, 20)[1:] == pytest.approx((0.025 ** (1 / 20), 1))


@pytest.mark.parametrize(
    ("estimate", "verdicts"),
    [
        (-4.1, (False, False, False)),
        (-3.9, (True, True, False)),
        (3.9, (True, True, False)),
        (4.1, (False, True, True)),
        ([0, 5], (False, True, False)),
        (np.nan, (False, False, False)),
    ],
)
def test_checks_allow_four_standard_errors(estimate, verdicts):
    assert tuple(check(estimate, 0, 1) for check in (agrees, at_least, exceeds)) == verdicts


def test_an_empty_comparison_does_not_pass():
    with pytest.raises(ValueError, match="nothing to compare"):
        agrees([], 0, 1)


def test_the_notebook_seed_follows_the_environment(monkeypatch):
    monkeypatch.setenv("CHEAPBOOT_SEED", "0")
    first = notebook_rng(1).random()
    assert first == notebook_rng(1).random() != notebook_rng(2).random()
    monkeypatch.setenv("CHEAPBOOT_SEED", "1")
    assert notebook_rng(1).random() != first
