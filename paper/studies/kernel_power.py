"""How often each two-sample test rejects at level 0.05, on the same data sets.

The `main` families played no part in choosing the default's kernels. The `further` ones are new
settings of kinds of data that did. A `shuffled` cell mixes the pooled rows first, so that its rate
is the test's level. `lead_se` is the paired standard error of `default_lead`, the default's rate
less this test's. As printed means β = λ = 1.
"""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from cheapboot.experiments.checks import mean_error

from .kernel_cases import FAMILIES, FURTHER, LEVEL, MAIN, error_bars, pvalues, rejection_rate

SHOWN = ["default", "MMD-FUSE", "MMDAgg", "median heuristic", "split sample", "as printed"]


def cells(full):
    plan = [("main", MAIN, 1000), ("further", FURTHER, 400), ("shuffled", ["mean", "digits"], 500)]
    return [
        {"group": group, "family": name, "data_sets": count if full else 8, "n_resamples": 499}
        for group, families, count in plan
        for name in families
    ]


def run(rng, group, family, data_sets, n_resamples):
    def trial():
        x, y = FAMILIES[family](rng)
        if group == "shuffled":
            x, y = np.split(rng.permutation(np.vstack([x, y])), [len(x)])
        return pvalues(x, y, rng, n_resamples)

    table = pd.DataFrame([trial() for _ in range(data_sets)])
    rows = []
    for test, values in table.items():
        lead = (table["default"] <= LEVEL).astype(int) - (values <= LEVEL)
        paired = {"default_lead": lead.mean(), "lead_se": mean_error(lead)}
        rows.append({"test": test, **rejection_rate(values), **paired})
    return pd.DataFrame(rows)


def report(table):
    rates = table.pivot_table("rate", ["group", "family"], "test", sort=False)
    return f"{rates.round(3).to_string()}\n\n{rates.groupby('group').mean().round(3).to_string()}"


def figures(table):
    return {"kernel_power": _bars(table, "main"), "kernel_power_further": _bars(table, "further")}


def _bars(table, group):
    figure, ax = plt.subplots(figsize=(7.2, 3.6))
    for place, test in enumerate(SHOWN):
        rows = table[(table["group"] == group) & (table["test"] == test)]
        x = np.arange(len(rows)) + 0.14 * (place - 2.5)
        bars = {"yerr": error_bars(rows), "error_kw": {"linewidth": 0.7, "capsize": 0}}
        ax.bar(x, rows["rate"], 0.14, label=test, **bars)
    ax.set_xticks(range(len(rows)), [name.replace(" ", "\n") for name in rows["family"]], size=8.5)
    ax.set(xlabel="family", ylabel="power at level 0.05", ylim=(0, 1))
    figure.legend(loc="outside upper center", ncols=3)
    return figure
