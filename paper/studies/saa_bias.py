"""Figure 1 of the bagging paper: W_k, the mean SAA value of problem (15), against k.

Each replication solves the program on k fresh rows. `exact` is the closed form.
"""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from cheapboot.experiments.checks import mean_error
from cheapboot.experiments.linear_theory import expected_value
from cheapboot.experiments.problems import linear
from cheapboot.experiments.style import reference_line

SIZES = [10, 20, 50, 100, 200, 500, 1000, 2000, 5000, 10_000]
PRINTED = {500: -0.082, 5000: 0.0509}  # in Section 4 of the paper
ROWS_AT_ONCE = 10**6


def cells(full):
    return [{"k": k, "replications": 40_000 if full else 5000} for k in SIZES]


def saa_values(problem, k, replications, rng):
    """The SAA values of `replications` independent samples of k rows."""
    step, values = max(1, ROWS_AT_ONCE // k), []
    for done in range(0, replications, step):
        bags = np.arange(min(step, replications - done) * k).reshape(-1, k)
        rows = problem.sample(bags.size, rng)
        values.append(problem.program.bag_values(rows, bags, progress=False))
    return np.concatenate(values)


def run(rng, k, replications):
    problem = linear()
    values = saa_values(problem, k, replications, rng)
    row = {
        "simulated": values.mean(),
        "simulated_se": mean_error(values),
        "exact": expected_value(k),
        "printed": PRINTED.get(k, np.nan),
        "optimal_value": problem.optimal_value,
    }
    return pd.DataFrame([row])


def figures(table):
    figure, ax = plt.subplots()
    k = np.geomspace(table.k.min(), table.k.max(), 200)
    ax.plot(k, expected_value(k), "k", label="closed form")
    bars = 1.96 * table.simulated_se
    ax.errorbar(table.k, table.simulated, bars, fmt="o", label="simulated, 95% bars")
    reference_line(ax, table.optimal_value.iloc[0], "optimal value $Z^*$")
    ax.set(xscale="log", xlabel="rows in the sample, $k$", ylabel="mean SAA value, $W_k$")
    ax.set_title("$W_k$ rises to $Z^*$ from below")
    ax.legend(loc="lower right")
    return {"figure_1": figure}


def report(table):
    rows = table.dropna(subset="printed")[["k", "printed", "exact", "simulated", "simulated_se"]]
    rows.columns = ["k", "paper", "closed form", "simulated", "standard error"]
    return (
        f"Figure 1: W_k for problem (15)\n{rows.to_string(index=False, float_format='%.4f')}\n"
        f"The paper's W_5000 has lost its sign: no W_k exceeds Z* = {table.optimal_value.iloc[0]}."
    )
