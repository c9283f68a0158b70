"""Each reference problem's program, sampler and exact answers agree with each other."""

import subprocess
import sys
from itertools import product

import cvxpy as cp
import numpy as np
import pytest
from scipy import stats

from cheapboot.experiments import linear_theory, problems
from cheapboot.experiments.checks import agrees, mean_error

LINEAR, CVAR, NEWSVENDOR = problems.linear(), problems.cvar(), problems.newsvendor()
FARMER, NOISY_FARMER = problems.farmer(), problems.farmer(noisy=True)
PORTFOLIO, INTEGER = problems.portfolio(), problems.integer_recourse()
TIE = problems.near_tie(-1, -2, 100)


def name(value):
    return getattr(value, "name", "")


@pytest.mark.parametrize(
    ("problem", "solution", "value"),
    [
        (LINEAR, 1, -0.05),
        (TIE, -1, -0.2),
        (CVAR, 1.2815515655, 1.7549833193),
        (NEWSVENDOR, -np.log(0.6), -0.4675231),
        (FARMER, [170, 80, 250], -108390),
        (INTEGER, [0, 4], -62.289256198),
    ],
    ids=name,
)
def test_known_answers(problem, solution, value):
    np.testing.assert_allclose(problem.solution, solution, rtol=1e-9)
    assert problem.optimal_value == pytest.approx(value, rel=1e-7)


def test_known_gaps():
    assert CVAR.expected_cost(0.7094481831) - CVAR.optimal_value == pytest.approx(0.3605365269)
    assert INTEGER.expected_cost([1, 3]) - INTEGER.optimal_value == pytest.approx(2.285123967)


@pytest.mark.parametrize(
    ("problem", "rows", "other"),
    [
        (FARMER, [[2, 2.4, 16], [2.5, 3, 20], [3, 3.6, 24]], [120, 80, 290]),
        (INTEGER, list(product(range(5, 16), repeat=2)), [1, 3]),
    ],
    ids=name,
)
def test_the_program_on_a_whole_finite_law_is_exact(problem, rows, other):
    assert np.array_equal(np.unique(problem.sample(3000, 0), axis=0), rows)
    found = problem.program.solve(rows)
    assert found.value == pytest.approx(problem.optimal_value)
    np.testing.assert_allclose(found.decision, problem.solution, atol=1e-4)
    assert problem.program.costs(rows, other).mean() == pytest.approx(problem.expected_cost(other))


@pytest.mark.parametrize(
    ("problem", "law"),
    [(LINEAR, stats.norm), (TIE, stats.norm), (CVAR, stats.norm), (NEWSVENDOR, stats.expon)],
    ids=name,
)
def test_the_program_on_a_grid_of_quantiles_is_nearly_exact(problem, law):
    assert stats.kstest(problem.sample(5000, 0), law.cdf).pvalue > 1e-4
    found = problem.program.solve(law.ppf((np.arange(1000) + 0.5) / 1000))
    assert found.value == pytest.approx(problem.optimal_value, abs=2e-3)  # two steps of the grid
    assert found.decision == pytest.approx(problem.solution, abs=5e-3)


def test_the_noisy_farmer_against_quadrature():
    # The cost is a sum over crops, so one noise can serve all three.
    noise = (np.arange(100) + 0.5) / 100
    rows = (np.unique(FARMER.sample(99, 0), axis=0) + noise[:, None, None]).reshape(-1, 3)
    found = NOISY_FARMER.program.solve(rows)
    assert found.value == pytest.approx(NOISY_FARMER.optimal_value, abs=0.5)
    assert round(NOISY_FARMER.optimal_value) == -133256


@pytest.mark.parametrize("problem", [CVAR, NEWSVENDOR, PORTFOLIO, NOISY_FARMER], ids=name)
def test_expected_cost_is_the_mean_cost_and_is_least_at_the_solution(problem):
    fitted, rows = problem.program.solve(problem.sample(30, 0)).decision, problem.sample(2000, 1)
    assert problem.expected_cost(fitted) > problem.optimal_value
    for decision in fitted, problem.solution:
        costs = problem.program.costs(rows, decision)
        assert agrees(costs.mean(), problem.expected_cost(decision), mean_error(costs))


def test_no_small_move_improves_the_portfolio():
    weights, threshold = PORTFOLIO.solution
    moves = [[0.99 * weights + 0.01 * corner, threshold] for corner in np.eye(10)]
    moves += [[weights, threshold + step] for step in (-0.01, 0.01)]
    assert min(map(PORTFOLIO.expected_cost, moves)) > PORTFOLIO.optimal_value


def test_substitution_against_its_extensive_form():
    problem = problems.substitution()
    assert problem.optimal_value is problem.solution is problem.expected_cost(np.ones(6)) is None
    rows, cost, price = problem.sample(8, 0), np.linspace(4, 9, 6), np.linspace(10, 15, 6)
    order, income, constraints = cp.Variable(6, nonneg=True), 0, []
    for demand in rows:
        own, lent = cp.Variable(6, nonneg=True), cp.Variable((6, 6), nonneg=True)
        used = own + cp.sum(lent, axis=1)
        constraints += [used <= order, cp.diag(lent) == 0]
        constraints += [lent[i] <= (demand - own) / 10 for i in range(6)]
        income += (price @ used + cost @ (order - used) / 4) / len(rows)
    expected = cp.Problem(cp.Minimize(cost @ order - income), constraints).solve(solver="CLARABEL")
    assert problem.program.solve(rows).value == pytest.approx(expected)


def test_exact_answers_need_no_solver():
    code = (
        "import sys; from cheapboot.experiments import problems; "
        "problems.farmer().optimal_value; sys.exit('cvxpy' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize("k", [1, 10, 500, 5000])
def test_closed_forms_against_numerical_integration(k):
    z = np.linspace(-9, 9, 200_001)
    weights = stats.norm.pdf(z) * (z[1] - z[0])

    def optimum(mean):
        return np.minimum(-0.05 + mean, 0.05 + 5 * mean)  # the costs of x = 1 and x = -1

    values, g = optimum(z / np.sqrt(k)), linear_theory.projection(k, z)
    w = weights @ values
    np.testing.assert_allclose(linear_theory.bag_value(z / np.sqrt(k)), values, atol=1e-12)
    assert linear_theory.expected_value(k) == pytest.approx(w)
    assert linear_theory.bag_variance(k) == pytest.approx(weights @ (values - w) ** 2)
    assert linear_theory.sampling_variance(k) == pytest.approx(k**2 * weights @ (g - w) ** 2)
    given = optimum((0.7 + np.sqrt(k - 1) * z) / k)
    assert linear_theory.projection(k, 0.7) == pytest.approx(weights @ given)
    moments = weights @ given, weights @ (given - weights @ given) ** 2
    assert k == 1 or linear_theory.bag_moments(0.7 / k, np.sqrt(k - 1) / k) == pytest.approx(
        moments
    )
