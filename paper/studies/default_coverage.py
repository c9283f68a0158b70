"""Coverage and slack of the default bounds, at a nominal 0.95. A row is one `statement`:

- "value": `optimal_value_bound`;
- "gap": `optimality_gap` for a fixed candidate; "fitted gap": for the optimum of the same rows;
- "certified value" and "certified gap": the two intervals of `certify`.

`width` is the mean distance from a one-sided bound to the truth (its slack), and the mean width of
the two-sided "certified value". `a` and `delta` place a near tie. Its gaps do not depend on `a`, so
they run at a = 0 alone; `certify` runs there and at a = −1.5.
The costly substitution problem has only the first two statements, and no widths.
"""

from functools import partial
from itertools import product

import matplotlib.pyplot as plt
import numpy as np

import cheapboot as cb
from cheapboot.experiments.coverage import coverage_study
from cheapboot.experiments.style import COLORS, plot_coverage, reference_line

from .bound_problems import Remembered, setting

SIZES = [50, 200, 1000]
REFERENCE = [
    "linear", "CVaR", "newsvendor", "farmer", "noisy farmer", "portfolio", "integer recourse",
]  # fmt: skip
TIES = list(product([-3, -1.5, -1, 0, 1.5, 3], [0, 1, 2, 3, 12]))
STATEMENTS = ["value", "gap", "fitted gap", "certified value", "certified gap"]


def cells(full):
    if not full:
        names = ["linear", "CVaR", "newsvendor", "minus lognormal"]
        tie = {"problem": "near tie", "n": 50, "a": -1.5, "delta": 2, "replications": 100}
        return [*({"problem": name, "n": 50, "replications": 100} for name in names), tie]
    places = [{"problem": name, "n": n} for name, n in product(REFERENCE, SIZES)]
    places += [{"problem": "ten choices", "n": n} for n in SIZES]
    for name, n in product(["minus lognormal", "rare gain"], [50, 100, 200, 1000]):
        places.append({"problem": name, "n": n})
    for (a, delta), n in product(TIES, SIZES):
        places.append({"problem": "near tie", "n": n, "a": a, "delta": delta})
    counts = {("minus lognormal", 100): 10000}
    chosen = [x | {"replications": counts.get((x["problem"], x["n"]), 2000)} for x in places]
    return chosen + [{"problem": "substitution", "n": n, "replications": 2000} for n in SIZES]


def trial(problem, n, a, delta, rng):
    """Each statement's ends, less the truth."""
    known, program, candidate = setting(problem, n, a, delta)
    data, best = known.sample(n, rng), known.optimal_value
    program = Remembered(program, data)
    same_bags = {"rng": rng.integers(2**63), "progress": False}

    def against_gap(bound, decision):  # a gap below the solver's tolerance is no gap
        gap = known.expected_cost(decision) - best
        return -np.inf, bound.high - (gap if gap > 1e-9 * max(1, abs(best)) else 0)

    ends = {"value": (cb.optimal_value_bound(data, program, **same_bags).low - best, np.inf)}
    if a not in (None, -1.5, 0):
        return ends
    certificate = cb.certify(data, program, rng=rng, progress=False)
    low, high = certificate.optimal_value.low, certificate.optimal_value.high
    ends["certified value"] = low - best, high - best
    if candidate is not None and a in (None, 0):
        fitted = program.solve(np.arange(n)).decision
        for name, decision in ("gap", candidate), ("fitted gap", fitted):
            bound = cb.optimality_gap(data, program, decision, **same_bags)
            ends[name] = against_gap(bound, decision)
        ends["certified gap"] = against_gap(certificate.gap, certificate.decision)
    return ends


def slow_trial(problem, n, true_gap, rng):
    """Ends that cover 0 just when the default's "value" and "gap" cover, at less cost.

    The default is never bolder than its floor, so the resamples are solved only if the floor fails.
    """
    known, program, candidate = setting(problem, n)
    data = known.sample(n, rng)
    program, same_bags = Remembered(program, data), {"rng": rng.integers(2**63), "progress": False}
    for n_resamples in 0, None:
        value = cb.optimal_value_bound(data, program, n_resamples=n_resamples, **same_bags)
        gap = cb.optimality_gap(data, program, candidate, n_resamples=n_resamples, **same_bags)
        slacks = {"value": known.optimal_value - value.low, "gap": gap.high - true_gap}
        if min(slacks.values()) >= 0:
            break
    return {name: (-np.inf, slack) for name, slack in slacks.items()}


def run(rng, problem, n, replications, a=None, delta=None):
    study = partial(coverage_study, truth=0, n_replications=replications, rng=rng)
    if problem == "substitution":
        known, _, candidate = setting(problem, n)
        true_gap = known.expected_cost(candidate) - known.optimal_value
        table = study(partial(slow_trial, problem, n, true_gap)).drop(columns=["width", "width_se"])
    else:
        table = study(partial(trial, problem, n, a, delta))
    return table.rename_axis("statement").reset_index()


def worst(table):
    """For each problem, size and statement, the cell with the least coverage."""
    groups = table.groupby(["problem", "n", "statement"], sort=False)
    return table.loc[groups["coverage"].idxmin()]


def report(table):
    wide = worst(table).pivot(index=["problem", "n"], columns="statement", values="coverage")
    return f"Least coverage\n{wide[STATEMENTS].round(3).to_string(na_rep='')}"


def figures(table):
    table = worst(table[table["n"].isin(SIZES)])
    names = list(dict.fromkeys(table["problem"]))
    figure, axes = plt.subplots(len(STATEMENTS), figsize=(7.2, 7.4), sharex=True)
    for ax, statement in zip(axes, STATEMENTS, strict=True):
        for shift, n, color in zip([-0.2, 0, 0.2], SIZES, COLORS, strict=False):
            rows = table[(table["statement"] == statement) & (table["n"] == n)]
            x = [names.index(name) + shift for name in rows["problem"]]
            plot_coverage(ax, x, rows, linestyle="none", color=color, label=f"n = {n}")
        reference_line(ax, 0.95)
        ax.set(title=statement, ylabel="coverage")
    labels = [name.replace("near tie", "near tie (worst)") for name in names]
    axes[-1].set_xticks(range(len(names)), labels, rotation=30, ha="right")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
    return {"default_coverage": figure}
