"""The closed forms that stand in for a solver in the studies of few bags and of n / k."""

import numpy as np
import pytest

from cheapboot.experiments import problems
from cheapboot.experiments.checks import agrees, mean_error
from paper.studies import coverage_map, few_bags

PROBLEMS = {
    "linear": problems.linear(),
    "near tie": problems.near_tie(0.75, 0, 1),
    "CVaR": problems.cvar(),
    "newsvendor": problems.newsvendor(),
}


@pytest.mark.parametrize("name", PROBLEMS)
@pytest.mark.parametrize("k", [2, 13, 20])
def test_bag_values_are_the_programs_optima(name, k):
    sample, value, _ = few_bags.known_problem(name, k)
    data, bags = sample(5 * k, np.random.default_rng(0)), np.arange(5 * k).reshape(5, k)
    solved = PROBLEMS[name].program.bag_values(data, bags)
    assert value(data[bags], axis=-1) == pytest.approx(solved, abs=1e-6)


@pytest.mark.parametrize("name", [*PROBLEMS, "lognormal mean"])
@pytest.mark.parametrize("k", [1, 13])
def test_targets_are_the_mean_bag_value(name, k):
    sample, value, truth = few_bags.known_problem(name, k)
    values = value(sample(50_000 * k, np.random.default_rng(0)).reshape(-1, k), axis=-1)
    assert agrees(values.mean(), truth, mean_error(values))


def test_the_map_runs_the_near_tie_programs():
    data = np.random.default_rng(0).normal(size=30)
    solved = [
        problems.near_tie(a, tilt, 1).program.solve(data).value
        for a, tilt in zip(coverage_map.A, coverage_map.TILT, strict=True)
    ]
    assert coverage_map.optima(data, axis=-1) == pytest.approx(solved, abs=1e-6)


@pytest.mark.parametrize("n_resamples", [1, 2, 3, 10, 100])
def test_limit_coverage_rises_from_the_nominal_level(n_resamples):
    levels = [few_bags.limit_coverage(rho, n_resamples, 0.9) for rho in (0, 0.01, 1, 100)]
    assert levels[0] == pytest.approx(0.9)
    assert np.all(np.diff(levels) > 0)
