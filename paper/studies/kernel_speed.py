"""The kernel test's CPU time beside one dense float32 product per kernel, and its peak memory.

The dense version holds the pooled matrix, and does no more than find every labelling's s′Ks. It
has as many kernels of each shape and as many replicates, and is not charged for the default's
linear kernels. The two alternate, and each keeps its best time. `ratio` is dense over ours.
`peak_mb` is the most memory held by a fresh process, imports included.
"""

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

from cheapboot import kernel_test

from .timing import in_fresh_process, timed

BANDWIDTHS = np.geomspace(1, 10, 20)


def cells(full):
    sizes = [(100, 100, 10, "default"), (500, 500, 10, "default")]
    if full:
        sizes += [(2000, 2000, d, "default") for d in (2, 10, 100)]
        sizes += [(2400, 1600, 10, "default"), (5000, 5000, 10, "default")]
        sizes += [(m, 4000 - m, 10, "20 Gaussian") for m in (2000, 2400)]
    large = 20_000 if full else 1000
    plan = [("time", *case, 500) for case in sizes]
    plan += [("memory", large, n, 10, "default", 999) for n in (large, large - 1)]
    keys = ("measure", "m", "n", "dimension", "kernels", "n_resamples")
    return [dict(zip(keys, case, strict=True)) for case in plan]


def dense(x, y, ladders, n_resamples, rng):
    pooled = np.vstack([x, y])
    truth = np.where(np.arange(len(pooled)) < len(x), 1, -1)
    signs = rng.permuted(np.tile(truth, (n_resamples + 1, 1)), axis=1).T.astype(np.float32)
    forms, matrix = [], np.empty((len(pooled), len(pooled)), np.float32)
    for metric, bandwidths in ladders.items():
        if metric == "cityblock":
            distance = cdist(pooled, pooled, metric).astype(np.float32)
        else:
            points = pooled.astype(np.float32)
            distance = points @ (-2 * points.T)
            distance += np.vecdot(points, points)
            distance += np.vecdot(points, points)[:, None]
        for width in bandwidths if metric == "cityblock" else 2 * bandwidths**2:
            np.exp(np.multiply(distance, -1 / float(width), out=matrix), out=matrix)
            forms.append(np.einsum("ir,ir->r", signs, matrix @ signs))
    return forms


def one_test(seed, m, n, dimension, n_resamples):
    x, y = np.split(np.random.default_rng(seed).normal(size=(m + n, dimension)), [m])
    return timed(kernel_test, x, y, n_resamples=n_resamples, rng=seed, progress=False)[0]


def run(rng, measure, m, n, dimension, kernels, n_resamples):
    if measure == "memory":
        taken, peak = in_fresh_process(one_test, rng.integers(2**32), m, n, dimension, n_resamples)
        return pd.DataFrame([{"seconds": taken, "peak_mb": peak}])
    x, y = rng.normal(size=(m, dimension)), rng.normal(size=(n, dimension))
    chosen, ladders = BANDWIDTHS, {"sqeuclidean": BANDWIDTHS}
    if kernels == "default":  # five Laplace kernels and three Gaussian
        widths = np.geomspace(0.3, 2, 5)
        chosen = None
        ladders = {"cityblock": widths * dimension, "sqeuclidean": widths[:3] * dimension**0.5}
    calls = (
        lambda: kernel_test(x, y, kernels=chosen, n_resamples=n_resamples, rng=rng, progress=False),
        lambda: dense(x, y, ladders, n_resamples, rng),
    )
    ours, theirs = np.min([[timed(f)[0] for f in calls] for _ in range(2 + 4000 // m)], axis=0)
    return pd.DataFrame([{"seconds": ours, "dense_seconds": theirs, "ratio": theirs / ours}])


def report(table):
    return table.drop(columns=["seed", "cell_seconds"]).round(3).to_string(index=False)
