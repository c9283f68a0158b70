"""How often the kernel test rejects at level 0.05 when both samples have one distribution.

The default is tried across sizes, dimensions and kinds of data. The test as printed is tried with
β = 1 across λ, on the customary Gaussian bandwidths: from a quarter to four times √(2d), which is
the root mean square distance between rows.
"""

from itertools import product

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from cheapboot import kernel_test
from cheapboot.experiments.style import reference_line

from .kernel_cases import LEVEL, error_bars, rejection_rate


def _sorted(rng, shape):
    sample = rng.normal(size=shape)
    return sample[np.argsort(sample[:, 0])]


DATA = {
    "normal": lambda rng, shape: rng.normal(size=shape),
    "sorted": _sorted,
    "tied": lambda rng, shape: rng.poisson(0.2, shape),
    "Cauchy": lambda rng, shape: 1e9 + rng.standard_cauchy(shape),
}
DEFAULT = [
    *[("normal", n, n, d) for n, d in product((10, 50, 200), (1, 10, 100))],
    *[(data, 500, 500, d) for data, d in (("normal", 100), ("sorted", 1), ("tied", 2))],
    *[(data, 50, 50, 2) for data in ("sorted", "tied", "Cauchy")],
    *[("normal", 10, 200, 5), ("tied", 100, 20, 1), ("tied", 10, 10, 100)],
]
PRINTED = [
    *product(["normal"], (20, 50, 200), (2, 10), (1e-8, 1e-2, 1.0)),
    ("sorted", 50, 1, 1.0),
]


def cells(full):
    plan = [("permutation", *case, None) for case in DEFAULT]
    plan += [("as-printed", data, n, n, d, ridge) for data, n, d, ridge in PRINTED]
    keys = ("method", "data", "m", "n", "dimension", "regularization")
    cases = [dict(zip(keys, case, strict=True)) for case in plan]
    return [c | {"data_sets": _count(**c) if full else 20} for c in cases]


def _count(method, n, **_):
    return 2000 if method == "permutation" and n < 500 else 1000


def run(rng, method, data, m, n, dimension, regularization, data_sets):
    options = {"method": method, "regularization": regularization, "n_resamples": 99}
    if method == "as-printed":
        options["kernels"] = np.sqrt(2 * dimension) * np.geomspace(1 / 4, 4, 5)
    draws = ([DATA[data](rng, (size, dimension)) for size in (m, n)] for _ in range(data_sets))
    pvalues = [kernel_test(x, y, **options, rng=rng, progress=False).pvalue for x, y in draws]
    return pd.DataFrame([rejection_rate(pvalues)])


def report(table):
    return table.drop(columns=["seed", "cell_seconds"]).round(3).to_string(index=False)


def figures(table):
    figure, axes = plt.subplots(1, 2, sharey=True)
    normal = table[(table["data"] == "normal") & (table["m"] == table["n"])]
    for ax, dimension in zip(axes, (2, 10), strict=True):
        for ridge, rows in normal[normal["dimension"] == dimension].groupby("regularization"):
            ax.errorbar(
                rows["n"], rows["rate"], error_bars(rows), marker="o", label=f"λ = {ridge:g}"
            )
        reference_line(ax, LEVEL, "nominal level")
        ax.set(
            xscale="log", xlabel="rows in each sample", title=f"As printed, dimension {dimension}"
        )
        ax.set_xticks([20, 50, 200], [20, 50, 200])
        ax.minorticks_off()
    axes[0].set(ylabel="share of true nulls rejected")
    axes[0].legend()
    return {"kernel_level": figure}
