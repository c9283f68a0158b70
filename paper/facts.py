"""Every number and table that the paper, the README and the docs quote, from the committed results.

A result that is missing, or that a query no longer singles out, raises an error.
"""

import pandas as pd

from . import ledger
from .studies import __main__ as runner
from .studies import committed, compare_bounds, coverage_map, default_coverage, paper_coverage

METHOD_NAMES = {"floored": "floored (default)", "nested-bootstrap, 6000": "nested-bootstrap"}


def one(table, query):
    rows = table.query(query)
    if len(rows) != 1:
        raise LookupError(f"{len(rows)} rows match {query!r}")
    return rows.iloc[0]


def rate(value):
    if pd.isna(value):
        raise LookupError("a result is missing")
    return f"{value:.3f}".replace("-", "−")


def figures(value, digits=2):
    """To a few significant figures, with no exponent."""
    return f"{float(f'{value:.{digits}g}'):,.10g}" if value > 0 else rate(value)


def as_rows(frame):
    """A table as lists of text, headings first."""
    return [list(map(str, frame.columns)), *frame.astype(str).to_numpy().tolist()]


def claims():
    cells = list(ledger.cells())
    verdicts = {claim: ledger.verdict(marked) for claim, marked in ledger.claims(cells).items()}
    counts = pd.Series(verdicts).value_counts()
    yield "claims", f"{len(verdicts) - counts['not checkable']}"
    yield "claims_hold", f"{counts['holds']}"
    yield "claims_unchecked", f"{counts['not checkable']}"
    yield "errata", f"{len(list(ledger.errata(cells)))}"


def reproduction():
    bias, points = committed("saa_bias"), paper_coverage.plotted(committed("paper_coverage"))
    for k in 500, 5000:
        yield f"w_{k}", f"{one(bias, f'k == {k}').exact:.4f}".replace("-", "−")
    large = points.query("n >= 20 * k")
    yield "reproduced_low", rate(large.coverage.min())
    yield "reproduced_high", rate(large.coverage.max())
    yield "reproduced_worst", rate(points.coverage.min())
    yield "reproduced_replications", f"{points.replications.min():,}"
    last = one(points, "scheme == 'U' and k == 500 and n == 25000 and n_resamples == 10")
    yield "covers_z_star", rate(last.covers_z_star)
    worst = coverage_map.worst_cases(committed("coverage_map")).query("~replace")
    for name, rule, ratio in [("2", "n^1.1", 2), ("20", "n^1.1", 20), ("default", "default", 20)]:
        yield f"map_{name}", rate(one(worst, f"rule == '{rule}' and ratio == {ratio}").coverage)


def few_bags():
    rows = committed("few_bags").query("part == 'limit' and k == 500")
    default = one(rows, "rule == 'default'")
    yield "few_saving", f"{default.paper_solves_ratio:.0f}"
    yield "few_widening", f"{default.width_over_paper - 1:.0%}"
    table = {
        "Bags, D": rows.rule.replace({"default": "4n/k (default)"}),
        "Solves": rows.solves.map("{:,}".format),
        "Relative width": rows.width_over_paper.map("{:.2f}".format),
        "Coverage": rows.coverage.map(rate),
        "In the limit": rows.predicted_coverage.map(rate),
        "Replications": rows.replications.map("{:,}".format),
    }
    yield "few_bags", as_rows(pd.DataFrame(table))


def bounds():
    table = committed("default_coverage")
    skewed = table.problem.isin(["minus lognormal", "rare gain"])
    yield "default_cells", f"{(~skewed).sum()}"
    yield "default_worst", rate(table[~skewed].coverage.min())
    value = table.query("statement == 'value'")
    yield "lognormal_100", rate(one(value, "problem == 'minus lognormal' and n == 100").coverage)
    yield "skewed_worst", rate(table[skewed].coverage.min())
    yield "skewed_100", rate(table[skewed].query("n >= 100").coverage.min())
    for problem in "linear", "CVaR", "newsvendor":
        yield f"slack_{problem}", rate(one(value, f"problem == '{problem}' and n == 200").width)
    least = table.pivot_table("coverage", "problem", "statement", "min", sort=False)
    least = least[default_coverage.STATEMENTS].map(rate, na_action="ignore").fillna("–")
    yield "default_coverage", as_rows(least.reset_index().rename(columns=str.capitalize))
    rivals = compare_bounds.summary(committed("compare_bounds"))
    chosen = {"default": "floored", "algorithm_1": "algorithm-1", "single": "single-replication"}
    for name, method in chosen.items():
        yield f"worst_{name}", rate(rivals.coverage[method])
    rivals = rivals.sort_values("coverage", ascending=False)
    table = {
        "Method": rivals.index.map(lambda name: METHOD_NAMES.get(name, name)),
        "Solves": rivals.solves.map("{:,}".format),
        "Least coverage": rivals.coverage.map(rate),
        "On": rivals.problem,
        "Relative slack": rivals.relative_slack.map("{:.2f}".format),
    }
    yield "rivals", as_rows(pd.DataFrame(table))


def stability():
    example = committed("corrected_coverage").query("statistic == 'max(0, u)' and n == 200")
    methods = {"basic": "basic bootstrap", "printed": "as printed", "default": "default"}
    for name, method in (methods | {"percentile": "percentile bootstrap"}).items():
        row = one(example, f"method == '{method}'")
        yield f"corrected_{name}", rate(row.coverage)
        yield f"corrected_{name}_width", f"{row.width:.2f}"

    level = committed("kernel_level")
    exact = level.query("method == 'permutation'")
    yield "kernel_level", rate(exact.rate @ exact.data_sets / exact.data_sets.sum())
    yield "kernel_level_highest", rate(exact.rate.max())
    yield "kernel_level_cases", f"{len(exact)}"
    broken = one(level, "regularization == 1e-8 and dimension == 10 and n == 200")
    yield "kernel_level_printed", f"{broken.rate:.0%}"
    power = committed("kernel_power").pivot_table("rate", "test", ["group", "family"], sort=False)
    main = power["main"].assign(average=power["main"].mean(axis=1))
    yield "kernel_power", f"{main.average['default']:.2f}"
    yield "kernel_power_rival", f"{main.average.drop('default').max():.2f}"
    main = main.assign(further=power["further"].mean(axis=1)).map("{:.2f}".format)
    yield "kernel_powers", as_rows(main.reset_index().rename(columns=str.capitalize))

    stacking = committed("stacking_coverage")
    coins = stacking.query("case == '50 coin flips' and exponent == 0.5 and n == 1600")
    for method in "paper", "default":
        yield f"stacking_{method}", rate(one(coins, f"method == '{method}'").coverage)
    default = stacking.query("method == 'default' and beta_rule == 'default'")
    yield "stacking_cases", f"{default.case.nunique()}"
    yield "stacking_worst", rate(default.query("n >= 100").coverage.min())
    yield "stacking_worst_small", rate(default.coverage.min())
    winners = default[default.case.str.contains("one clear winner") & (default.n >= 100)]
    yield "stacking_width", f"{winners.width_over_plain.max():.2f}"


def speed():
    table = committed("speed")
    bags, others = table.query("call == 'bag_values'"), table.query("call != 'bag_values'")
    for name, query in {
        "affine_v": "call == 'bagging_interval, V'",
        "affine_u": "call == 'bagging_interval, U'",
        "newsvendor": "call == 'bag_values' and model == 'newsvendor'",
        "portfolio": "call == 'bag_values' and model == '10 assets'",
        "substitution": "call == 'bag_values' and model == 'substitution'",
        "finished": "call == 'finished bound' and model == 'newsvendor'",
        "workers": "call == 'two workers' and model == '10 assets'",
    }.items():
        yield f"speed_{name}", figures(one(table, query).ratio)
    yield "speed_difference", f"{bags.difference.max():.0e}".replace("e-0", "e−")
    columns = {
        "Model": bags.model,
        "Kind": bags.kind,
        "k": bags.k.astype(int),
        "Loop, ms": (1000 * bags.baseline_seconds / bags.solves).map(figures),
        "Ours, ms": (1000 * bags.seconds / bags.solves).map(figures),
        "Ratio": bags.ratio.map(figures),
    }
    yield "speed_bags", as_rows(pd.DataFrame(columns))
    columns = {
        "Call": others.call,
        "Model": others.model.replace({"none": "–"}),
        "Rows": others.n.map("{:,}".format),
        "Seconds": others.seconds.map(figures),
        "Ratio": others.ratio.map(figures),
        "Ratio, second call": others.ratio_again.map(figures).where(others.model != "none", "–"),
        "Baseline": others.baseline,
    }
    yield "speed_calls", as_rows(pd.DataFrame(columns))

    kernel = committed("kernel_speed")
    timed = kernel.query("measure == 'time'")
    usual = "m == 2000 and dimension == 10 and kernels == 'default'"
    yield "speed_kernel", figures(one(timed, usual).ratio)
    yield "kernel_memory", figures(kernel.peak_mb.max())
    columns = {
        "Rows": timed.m.map("{:,}".format) + " and " + timed.n.map("{:,}".format),
        "Columns": timed.dimension,
        "Kernels": timed.kernels,
        "Seconds": timed.seconds.map(figures),
        "Ratio": timed.ratio.map(figures),
    }
    yield "speed_kernels", as_rows(pd.DataFrame(columns))
    million = one(committed("scaling"), "sweep == 'n' and size == 1000000")
    yield "million_seconds", figures(million.seconds)
    yield "million_mb", figures(million.peak_mb)


def studies():
    rows = [["Study", "What it measures", "CPU minutes"]]
    for name in runner.all_studies():
        seconds = committed(name).groupby("seed").cell_seconds.first().sum()
        subject = runner.load(name).__doc__.splitlines()[0].split(". ")[0].removesuffix(".")
        rows.append([name, subject, f"{seconds / 60:.1f}"])
    yield "studies", rows


def all_facts():
    """{"numbers": {name: text}, "tables": {name: rows of text}}."""
    parts = (claims, reproduction, few_bags, bounds, stability, speed, studies)
    found = dict(fact for part in parts for fact in part())
    numbers = {name: fact for name, fact in found.items() if isinstance(fact, str)}
    return {"numbers": numbers, "tables": {k: v for k, v in found.items() if k not in numbers}}
