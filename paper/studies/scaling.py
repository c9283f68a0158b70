"""How time and memory grow with the rows n, the bag size k, the bags D, and the assets.

Each point is a fresh process. Its CPU time leaves out numba; its peak memory includes everything.
"""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import cheapboot as cb
from cheapboot.experiments import problems

from .timing import in_fresh_process, timed, warm_up

SWEEPS = {
    "n": ([10**3, 10**4, 10**5, 10**6], "rows, n", "Default bound,\nnewsvendor"),
    "k": ([50, 500, 5000, 50_000], "bag size, k", "1,000 bags,\nnewsvendor"),
    "D": ([10**3, 10**4, 10**5, 10**6], "bags", "Bags of 500,\nnewsvendor"),
    "assets": ([3, 10, 30, 100], "assets", "Default bound,\nportfolio, n = 2,000"),
}


def cells(full):
    chosen = {name: sizes if full else sizes[:1] for name, (sizes, *_) in SWEEPS.items()}
    return [{"sweep": name, "size": size} for name, sizes in chosen.items() for size in sizes]


def measure(seed, sweep, size):
    warm_up()
    problem = problems.portfolio(size) if sweep == "assets" else problems.newsvendor()
    data = problem.sample({"n": size, "k": 10**5}.get(sweep, 2000), seed)
    options = {"rng": seed, "progress": False}
    if sweep in ("n", "assets"):
        return timed(cb.optimal_value_bound, data, problem.program, **options)[0]
    k, bags = (size, 1000) if sweep == "k" else (500, size)
    options |= {"subsample_size": k, "n_bags": bags // 10, "n_resamples": 9}
    return timed(cb.bagging_interval, data, problem.program, **options)[0]


def run(rng, sweep, size):
    warm_up()  # so that the fresh process finds numba's cache
    seconds, peak = in_fresh_process(measure, int(rng.integers(2**32)), sweep, size)
    return pd.DataFrame([{"seconds": seconds, "peak_mb": peak}])


def figures(table):
    figure, axes = plt.subplots(2, len(SWEEPS), figsize=(8, 4.2), sharex="col", sharey="row")
    for (time, memory), (sweep, (_, label, title)) in zip(axes.T, SWEEPS.items(), strict=True):
        rows = table[table.sweep == sweep]
        size, seconds = rows["size"].to_numpy(), rows.seconds.to_numpy()
        time.loglog(size, seconds, "o-", label="measured")
        time.loglog(size, seconds[-1] * size / size[-1], "k:", label="proportional")
        memory.semilogx(size, rows.peak_mb, "o-")
        time.set_title(title)
        memory.set(xlabel=label, ylim=(0, 1.15 * np.nanmax([1, *table.peak_mb])))
    axes[0, 0].set_ylabel("CPU seconds")
    axes[1, 0].set_ylabel("peak memory, MB")
    axes[0, 1].legend(loc="upper left", fontsize="small")
    return {"scaling": figure}
