# %% [markdown]
# # Does the interval cover?
#
# Roy Chowdhury and Lam ("the bagging paper") prove that their interval covers $W_k$, the
# [mean optimal value of $k$ rows](02_saa_bias.ipynb), as the number of rows $n$ grows with $k$
# fixed. Their experiment then takes $k$ as large as 5,000. How large must $n$ be before the theorem
# applies?
#
# This notebook runs Algorithm 1, redraws Figures 2 to 5, and explains where they depart from 95%.

# %%
import sys
from itertools import combinations, product

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy import stats

import cheapboot as cb
from cheapboot.experiments import linear_theory, problems
from cheapboot.experiments.checks import agrees, at_least, exceeds, notebook_rng, rate_error
from cheapboot.experiments.style import plot_coverage, reference_line, use_style

sys.path.append("..")
from paper.studies import paper_coverage

use_style()
rng = notebook_rng(6)

# %% [markdown]
# ## The algorithm and the claim
#
# A *bag* is $k$ of the $n$ rows, drawn with replacement (the paper's V) or without (U). The bagged
# estimate is the mean optimal value of $D$ bags. **Algorithm 1** is the
# [cheap bootstrap](01_cheap_bootstrap_t_limit.ipynb) of that estimate:
#
# 1. Compute the bagged estimate $Z$ on the data.
# 2. Draw $B$ resamples of $n$ rows, always with replacement, and bag each afresh to get
#    $Z^{*1}, \dots, Z^{*B}$.
# 3. Report $Z \pm t_{B,\,1-\alpha/2}\,S$, where $S^2 = \frac1B \sum_b (Z^{*b} - Z)^2$.
#
# It solves $D(B + 1)$ programs. [Theorem 5](05_finite_bagging.ipynb) says that its coverage of
# $W_k$ tends to $1 - \alpha$ if $D/n \to \infty$. The paper's Section 4 reports, for problem (15)
# with $D = \lfloor n^{1.1} \rfloor$, that coverage is near 95% for every $B$ once $n$ is large
# enough, and that the interval is widest at $B = 1$.
#
# Here is one such interval, from 128,898 linear programs.

# %%
linear = problems.linear()
settings = {"subsample_size": 500, "n_bags": int(5000**1.1), "rng": rng, "progress": False}
result = cb.bagging_interval(linear.sample(5000, rng), linear.program, **settings)

spread = np.sqrt(np.mean((result.replicates - result.estimate) ** 2))
assert np.isclose(result.high, result.estimate + stats.t.ppf(0.975, df=10) * spread)
result

# %% [markdown]
# ## A case small enough to list
#
# With four rows and bags of two we can list every bag, and all $4^4$ resamples. That gives the exact
# mean and variance of the bagged value of any set of rows, and so of each replicate. The cost of a
# bag is known [in closed form](02_saa_bias.ipynb), so the list needs no solver.

# %%
tiny = np.array([-1.3, -0.2, 0.4, 2.1])


def moments(rows, replace, n_bags):
    """The mean and variance of the average of `n_bags` random bags of two."""
    bags = product(rows, repeat=2) if replace else combinations(rows, 2)
    values = linear_theory.bag_value(np.mean(list(bags), axis=1))
    return values.mean(), values.var() / n_bags


# %% [markdown]
# The library's estimate and replicates must have those moments. A mistake in either layer of
# resampling, such as the wrong kind of replacement, would change them.

# %% claims=["bagging: Algorithm 1"] evidence="simulated" verdict="holds"
for replace in True, False:
    options = {"subsample_size": 2, "replace": replace, "rng": rng, "progress": False}
    mean, variance = moments(tiny, replace, 20_000)
    run = cb.bagging_interval(tiny, linear.program, n_bags=20_000, n_resamples=1, **options)
    assert agrees(run.estimate, mean, np.sqrt(variance))

    means, variances = np.array([moments(rows, replace, 5) for rows in product(tiny, repeat=4)]).T
    run = cb.bagging_interval(tiny, linear.program, n_bags=5, n_resamples=20_000, **options)
    squares = (run.replicates - means.mean()) ** 2
    assert agrees(run.replicates.mean(), means.mean(), stats.sem(run.replicates))
    assert agrees(squares.mean(), means.var() + variances.mean(), stats.sem(squares))

# %% [markdown]
# ## The experiment
#
# The paper's text fixes $D$ and takes $k = 500$ and $5000$, but lists no sample sizes. We chose
# $n/k = 1.25, 2, 5, 10, 20, 50$ to show the convergence, and $B = 1, 2, 5, 10$. One run with ten
# resamples serves all four values of $B$, so the errors of the four curves are correlated.
#
# The *literal* algorithm draws and solves every bag. It ran at all sizes for $k = 500$, and at the
# smallest for $k = 5000$. At the largest, one interval would draw 48 billion rows, so there we use a
# *shortcut*. It draws real data and real resamples. But given those, a bag's mean is all but normal,
# and so is the average of $D$ bag values, so it draws that average in one step.
#
# The study `paper_coverage` ran the shortcut everywhere, which lets us compare the two.

# %%
table = pd.read_csv("../paper/results/paper_coverage.csv")
pooled = paper_coverage.pooled(table).set_index(["method", *paper_coverage.POINT])
literal = pooled.loc["literal"]
shortcut = pooled.loc["shortcut"].loc[literal.index]
assert pooled.replications.min() >= 1000
print(pooled.groupby("method").replications.agg(points="size", replications="min"))


# %%
def same(a, b):
    """Do two sets of rows agree in coverage and in mean width?"""
    both = np.average([a.coverage, b.coverage], axis=0, weights=[a.replications, b.replications])
    error = np.hypot(rate_error(both, a.replications), rate_error(both, b.replications))
    widths_agree = agrees(a.width, b.width, np.hypot(a.width_se, b.width_se))
    return widths_agree and agrees(a.coverage, b.coverage, error)


assert same(literal, shortcut)

# %% [markdown]
# They agree at every shared point. Next we check that the stored table is what today's code
# produces, by rerunning two literal points and one shortcut point with new random numbers.

# %% claims=["bagging: Algorithm 1"] evidence="simulated" verdict="holds"
for point in ("literal", "V", 500, 625), ("literal", "U", 500, 625), ("shortcut", "V", 5000, 25000):
    live = paper_coverage.run(rng, *point, replications=250).assign(replications=250)
    assert same(live.set_index("n_resamples"), pooled.loc[point])

# %% [markdown]
# ## Figures 2 to 5
#
# Filled dots are literal, and hollow dots use the shortcut. Under each figure we assert the paper's
# two findings: coverage is 95% within Monte Carlo error when $n/k$ is large (20 or more), and the
# interval narrows as $B$ grows.

# %%
points = paper_coverage.plotted(table)


def as_reported(number):
    """Draw a figure, and say whether it shows what the paper reports."""
    paper_coverage.figure(table, number)
    plt.show()
    scheme, k = paper_coverage.FIGURES[number]
    rows = points[(points.scheme == scheme) & (points.k == k)]
    large = rows[rows.n >= 20 * k]
    narrows = rows.groupby("n").width.is_monotonic_decreasing.all()
    return narrows and agrees(large.coverage, 0.95, rate_error(0.95, large.replications))


# %% claims=["bagging: Figure 2"] evidence="simulated" verdict="holds"
assert as_reported(2)

# %% claims=["bagging: Figure 3"] evidence="simulated" verdict="holds"
assert as_reported(3)

# %% [markdown]
# With replacement, coverage is within three points of 95% even when a bag is nearly as large as
# the data. Going from one resample to two cuts the width by more than half, as
# [the $t$ limit predicts](01_cheap_bootstrap_t_limit.ipynb). Now without replacement:

# %% claims=["bagging: Figure 4"] evidence="simulated" verdict="holds"
assert as_reported(4)

# %% claims=["bagging: Figure 5"] evidence="simulated" verdict="holds"
assert as_reported(5)

# %% [markdown]
# The paper's findings are reproduced. But the left of Figure 4 (and less so of Figure 2) falls
# short of 95%, most of all for large $B$, while the left of Figures 3 and 5 overshoots.
#
# ## Why the ratio of sizes is what matters
#
# For problem (15) the bagged estimate is nearly a function of the data's mean $m$ alone:
#
# $$
# G(m) = E\,H(m + \tau Z), \qquad H(m) = 3m - |0.05 + 2m|,
# $$
#
# where $\tau$ is the deviation of a bag's mean about $m$. That is $\sqrt{1/k}$ with replacement and
# $\sqrt{1/k - 1/n}$ without. So bagging rounds off the kink in $H$ over a distance $\tau$, while the
# mean and its resamples wander over a distance $1/\sqrt n$.
#
# The theorem needs $G$ to be nearly straight over the distance wandered, that is, $n\tau^2$ to be
# large. This is $n/k$ for V and $n/k - 1$ for U. At $n/k = 1.25$, bagging without replacement has
# hardly smoothed anything.
#
# If this is the whole story, then a model with eleven normal numbers in place of the data should
# predict every point of the four figures.


# %%
def model(scheme, k, n, size=20_000):
    """Coverage and mean width for each B, if only the mean of the rows mattered."""
    means = rng.normal(size=(size, 11)) / np.sqrt(n)
    means[:, 1:] += means[:, :1]  # resamples scatter about the data's mean
    g = linear_theory.bag_moments(means, np.sqrt(1 / k - (scheme == "U") / n))[0]
    b = np.arange(1, 11)
    margin = stats.t.ppf(0.975, b) * np.sqrt(np.cumsum((g[:, 1:] - g[:, :1]) ** 2, axis=1) / b)
    covers = np.abs(g[:, :1] - linear_theory.expected_value(k)) <= margin
    columns = {"coverage": covers.mean(axis=0), "width": 2 * margin.mean(axis=0)}
    return pd.DataFrame(columns, index=b).assign(width_se=2 * stats.sem(margin), replications=size)


# %%
measured = points.set_index(paper_coverage.POINT)
predicted = pd.concat({key: model(*key) for key in measured.index.droplevel(-1).unique()})
assert same(measured, predicted.loc[measured.index])

fig, ax = plt.subplots()
for k in 500, 5000:
    rows, curve = measured.xs(("U", k, 10), level=[0, 1, 3]), predicted.loc["U", k].xs(10, level=1)
    plot_coverage(ax, rows.index / k, rows, linestyle="", label=f"Algorithm 1, $k = {k}$")
    ax.plot(curve.index / k, curve.coverage, "k", lw=1, label="the model" if k == 500 else None)
reference_line(ax, 0.95, "nominal")
ax.set(xscale="log", xlabel="$n / k$", ylabel="coverage of $W_k$, with 95% bars")
ax.set_xticks(paper_coverage.RATIOS, map(str, paper_coverage.RATIOS))
ax.minorticks_off()
ax.set_title("The kink explains the departures from 95% (U, $B = 10$)")
ax.legend(loc="lower right")
plt.show()

small = measured.xs(("U", 500, 10), level=[0, 1, 3]).loc[[625, 1000]]
assert exceeds(0.95, small.coverage.mean(), rate_error(0.95, small.replications.sum()))

# %% [markdown]
# It does, in coverage and in width, with nothing fitted. The direction of the error depends on where
# the kink lies. For $k = 500$ it is only 0.6 of a bag's deviation from the true mean, and for
# $k = 5000$ it is 1.8 away. So the good behaviour at $k = 5000$ is a property of this problem, and no
# reason to trust a small $n/k$ elsewhere. None of this contradicts Theorem 5, which is a limit.
#
# ## Breaking it: the target is not the optimal value
#
# It is tempting to read the interval as one for the optimal value $Z^*$. But it shrinks about $W_k$,
# which lies below $Z^*$. With $k$ fixed, more data makes the mistake *worse*.

# %%
rows = measured.xs(("U", 500, 10), level=[0, 1, 3])
labels = {
    "coverage": "the interval holds $W_k$",
    "covers_z_star": "the interval holds $Z^*$",
    "low_below_z_star": "its lower end is below $Z^*$",
}
fig, ax = plt.subplots()
for column, label in labels.items():
    bars = 1.96 * rate_error(rows[column], rows.replications)
    ax.errorbar(rows.index, rows[column], bars, fmt="o-", label=label)
reference_line(ax, 0.95)
ax.set(xscale="log", xlabel="rows, $n$", ylabel="share of data sets, with 95% bars")
ax.set_title("Only the lower end says anything about $Z^*$ (U, $k = 500$, $B = 10$)")
ax.legend()
plt.show()

error = rate_error(0.95, measured.replications)
assert exceeds(0.95, rows.covers_z_star[25_000], error["U", 500, 25_000, 10])
assert at_least(measured.low_below_z_star, 0.95, error)

# %% [markdown]
# The lower end is a bound on $Z^*$, which is the use that the paper makes of it. The upper end is
# not. For statements about $Z^*$ the library has `optimal_value_bound` and `certify`, which are
# [compared with their rivals](13_comparing_bounds.ipynb) later.
#
# ## What was and was not shown
#
# - **Simulated:** Figures 2 to 5, on our own grid. They bear out what the paper's text reports. We
#   did not compare them point by point with its pictures.
# - **Simulated with a shortcut:** $k = 5000$ beyond the smallest $n$. The shortcut agrees with the
#   literal algorithm wherever both were run.
# - **Found:** when $n/k$ is 2 or less, coverage runs from about 90% to about 97%.
# - **Not shown:** anything about other problems, or about $D$ much below $n$. For the latter see
#   [finite bagging](05_finite_bagging.ipynb).
#
# `nox -s reproduce` redraws all five figures at a reduced scale, and
# `nox -s reproduce -- --full paper_coverage` remakes the table that this notebook reads.
