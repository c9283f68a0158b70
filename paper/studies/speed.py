"""Every public call, on a small and a large input, beside a baseline timed in the same run.

Times are CPU seconds on one thread. Ours include compiling the cvxpy model, but not numba;
`ratio_again` is for a second call on the same program. A call that solves bags is set against
`baselines.loop`: its time per bag, times the solves that we made. See also `kernel_speed`.
"""

import time
import warnings
from functools import partial

import cvxpy as cp
import numpy as np
import pandas as pd
from joblib import parallel_config
from joblib.externals.loky import get_reusable_executor
from scipy import special, stats

import cheapboot as cb

from .baselines import CASES, loop
from .timing import best_of, timed, warm_up

# Bags of 500 from 2,000 rows, unless one solve would take too long.
SMALLER_BAGS = {"integer recourse": 50, "200 products": 100}
FAST = ["problem (15)", "newsvendor", "CVaR", "farmer", "20 products", "10 assets", "substitution"]
SOLVING = ["solve", "costs", "bagging_interval", "optimal_value_bound", "optimality_gap", "certify"]
RESAMPLING = ["cheap_bootstrap", "centered_bootstrap", "corrected_interval"]
QUIET = {"progress": False}


def cells(full):
    plan = [("bag_values", model, 2000) for model in (CASES if full else FAST[:4])]
    plan += [(f"bagging_interval, {kind}", "problem (15)", 5000) for kind in "VU"]
    sizes, models = (
        ([200, 2000], ["newsvendor", "10 assets", "substitution"]) if full else ([200], FAST[1:2])
    )
    plan += [(call, model, n) for call in SOLVING for model in models for n in sizes]
    others = [*RESAMPLING, "smooth_distance", "stability_rates", "stacked_risk"]
    plan += [(call, "none", n) for call in others for n in ((1000, 20_000) if full else (200,))]
    if full:
        plan += [("finished bound", model, 2000) for model in ("newsvendor", "farmer", "10 assets")]
        plan += [("two workers", model, 2000) for model in ("10 assets", "facility location")]
    return [dict(zip(("call", "model", "n"), cell, strict=True)) for cell in plan]


def afresh(model, call):
    """Seconds for `call(program)` on a new program and on one used before, and its result."""
    programs = [CASES[model]().program for _ in range(3)]
    used = programs[-1]
    first, result = best_of(lambda: call(programs.pop()))
    return (first, best_of(lambda: call(used))[0] if first < 1 else first), result


def loop_seconds(model, data, k, rng):
    return loop(CASES[model](), data, rng.integers(len(data), size=(1000, k)), 0.5)[0]


def bag_values(rng, model, data):
    case, k = CASES[model](), SMALLER_BAGS.get(model, 500)
    bags = rng.integers(len(data), size=(3000, k))
    per_bag, solver, values = loop(case, data, bags, 1 if model in FAST else 6)
    bags = bags if model in FAST else bags[: len(values)]  # slow solves vary, so use the same bags
    seconds, ours = afresh(model, lambda program: program.bag_values(data, bags, **QUIET))
    difference = np.abs(ours[: len(values)] - values).max() / np.abs(values).mean()
    details = {"kind": case.kind, "k": k, "solves": len(bags), "difference": difference}
    return seconds, per_bag * len(bags), f"cvxpy loop, {solver}", details


def bagged(rng, model, data, call):
    candidate = CASES[model]().program.solve(data[:100]).decision
    paper = {"subsample_size": 500, "n_bags": int(len(data) ** 1.1)}
    function = {
        "bagging_interval, V": partial(cb.bagging_interval, replace=True, **paper),
        "bagging_interval, U": partial(cb.bagging_interval, replace=False, **paper),
        "bagging_interval": partial(cb.bagging_interval, subsample_size=len(data) // 4),
        "optimality_gap": partial(cb.optimality_gap, candidate=candidate),
        "finished bound": cb.optimal_value_bound,
    }.get(call) or getattr(cb, call)
    seconds, result = afresh(model, lambda program: function(data, program, rng=rng, **QUIET))
    settings = getattr(result, "optimal_value", result).settings
    k, solves = settings["subsample_size"], settings["solves"]
    per_bag, baseline = loop_seconds(model, data, k, rng), "cvxpy loop"
    if call == "certify":  # half its bags come from the held-out rows, and are half as large
        per_bag = (per_bag + loop_seconds(model, data, k // 2, rng)) / 2
    if call == "finished bound":
        per_bag, baseline = per_bag * 10 * paper["n_bags"] / solves, "Algorithm 1, D = n^1.1, B = 9"
    return seconds, per_bag * solves, baseline, {"k": k, "solves": solves}


def one_problem(rng, model, data, call):
    """Against one vectorised cvxpy problem on all the rows, compiled and solved once."""
    case = CASES[model]()
    decision = case.program.solve(data[:100]).decision
    fixed = np.hstack(decision) if isinstance(decision, list) else decision

    def by_cvxpy(solver):
        x = case.decision()
        costs, constraints = case.stacked(x, cp.Constant(data.reshape(len(data), -1)))
        pinned = [x == fixed] if call == "costs" else []
        cp.Problem(cp.Minimize(cp.sum(costs)), constraints + pinned).solve(solver=solver)

    slow_simplex = (model, call) == ("substitution", "solve") and len(data) > 1000
    solvers = ["CLARABEL"] if slow_simplex else ["CLARABEL", "HIGHS"]
    arguments = (data, decision) if call == "costs" else (data,)
    seconds, _ = afresh(model, lambda program: getattr(program, call)(*arguments))
    return seconds, min(best_of(partial(by_cvxpy, s))[0] for s in solvers), "cvxpy, one problem", {}


def two_workers(rng, model, data):
    """Wall-clock time, with the workers' start included, for about a minute of work."""
    program = CASES[model]().program
    options = {"subsample_size": 500, "n_resamples": 9, "rng": 0, **QUIET}
    pace, _ = timed(cb.bagging_interval, data, program, n_bags=60, **options)
    walls, results = [], []
    for n_jobs in (2, 1):
        start = time.perf_counter()
        with parallel_config(backend="loky"):
            results += [
                cb.bagging_interval(
                    data, program, n_bags=int(3600 / pace), n_jobs=n_jobs, **options
                )
            ]
        walls.append(time.perf_counter() - start)
        get_reusable_executor().shutdown()
    return *walls, "one worker", {"difference": abs(results[0].low - results[1].low)}


def statistics(rng, n, call):
    x, common = rng.normal(size=n), {"vectorized": True, "n_resamples": 10**7 // n, "rng": rng}
    if call in RESAMPLING:
        extra = {"centered_bootstrap": {"mean": 0}, "corrected_interval": {"holder_constant": 1}}
        ours = partial(getattr(cb, call), x, np.mean, **extra.get(call, {}), **common, **QUIET)
        scipy = partial(stats.bootstrap, (x,), np.mean, method="percentile", **common)
        theirs = min(best_of(partial(scipy, batch=batch))[0] for batch in (None, 10**5 // n))
        return best_of(ours)[0], theirs, "scipy.stats.bootstrap", {}
    if call == "stacked_risk":
        table = x[:, None] + rng.normal(size=(n, 20))
        ours, theirs = partial(cb.stacked_risk, x, table, beta=5), partial(refit_each, x, table, 5)
        return best_of(ours)[0], best_of(theirs)[0], "leave-one-out loop", {}
    if call == "smooth_distance":  # nothing else computes d_F; this is its nearest upper bound
        pair = x, 2 * rng.normal(size=n)
        ours, theirs = (
            partial(cb.smooth_distance, *pair),
            partial(stats.wasserstein_distance, *pair),
        )
        return (
            best_of(ours)[0],
            best_of(theirs)[0],
            "SciPy's Wasserstein distance, a looser bound",
            {},
        )

    def rates(vectorized):
        def statistic(rows, axis=-1):
            return n * rows.mean(axis=axis) ** 2

        def sampler(size, rng):
            return rng.normal(size=size)

        options = {"n_draws": 50, "vectorized": vectorized, "rng": 0, **QUIET}
        return best_of(partial(cb.stability_rates, statistic, sampler, [n // 4, n], **options))[0]

    return rates(True), rates(False), "the same, not vectorised", {}


def refit_each(y, predictions, beta):
    losses = (predictions - y[:, None]) ** 2
    total, n = losses.sum(axis=0), len(y)
    return [
        predictions[i] @ special.softmax(-beta * (total - losses[i]) / (n - 1)) for i in range(n)
    ]


def run(rng, call, model, n):
    warm_up()
    warnings.filterwarnings("ignore", module=r"cvxpy|.*timing")  # from the baselines
    if model == "none":
        measured = statistics(rng, n, call)
    else:
        measure = {"bag_values": bag_values, "two workers": two_workers}.get(call)
        measure = measure or partial(
            one_problem if call in ("solve", "costs") else bagged, call=call
        )
        measured = measure(rng, model, CASES[model]().sample(n, rng))
    seconds, baseline_seconds, baseline, details = measured
    seconds, again = np.broadcast_to(seconds, 2)
    times = {"seconds": seconds, "baseline_seconds": baseline_seconds}
    times |= {"ratio": baseline_seconds / seconds, "ratio_again": baseline_seconds / again}
    return pd.DataFrame([{**times, "baseline": baseline, **details}])


def report(table):
    shown = table[["call", "model", "n", "seconds", "baseline_seconds", "ratio", "baseline"]]
    return shown.to_string(index=False, float_format="{:.4g}".format)
