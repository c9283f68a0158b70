# %% [markdown]
# # Intervals for bagged trees
#
# Roy Chowdhury and Lam ("the bagging paper") work out their method for stochastic programs, but
# suggest that it carries over to bagging in general, and that it costs about as much as the
# infinitesimal jackknife. They try neither claim on a predictor. We do, with scikit-learn's
# regression trees at 50 test points at once.
#
# The method carries over. But for trees the jackknife is often the better buy, and neither
# interval covers what one might hope.

# %%
import sys
from itertools import combinations

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy import special
from sklearn.ensemble import BaggingRegressor
from sklearn.tree import DecisionTreeRegressor

import cheapboot as cb
from cheapboot.bounds.jackknife import jackknife
from cheapboot.experiments.checks import agrees, at_least, exceeds, mean_error, notebook_rng
from cheapboot.experiments.style import use_style

sys.path.append("..")
from paper.studies import bagged_trees as study

use_style()
rng = notebook_rng(15)

# %% [markdown]
# ## What is covered
#
# Let $H_k(x)$ be the prediction at $x$ of one tree grown on $k$ rows. Bagging averages it over
# many bags of $k$ rows, drawn from our $n$ without replacement. Each bag is itself a random sample
# of size $k$, so the average is unbiased for
#
# $$
# W_k(x) = E\,H_k(x),
# $$
#
# **the expected prediction of a tree grown on $k$ fresh rows.** That is the target of every
# interval here. It is not the regression function $f(x) = E[y \mid x]$, and it is not a
# new outcome $y$. For a stochastic program, $W_k$ at least lies on a known side of the optimal
# value. A tree's bias can have either sign.
#
# One case can be solved by hand. With a single feature, a fully grown tree cuts midway between
# neighbouring rows, so it predicts the outcome of the nearest one. Let $x$ be uniform on $[0, 1]$
# and $y = x$, and predict at 0. The tree returns the smallest of its $k$ values, so
# $W_k(0) = 1/(k + 1)$, while $f(0) = 0$.
#
# The $i$-th smallest of the $n$ rows is the smallest in $\binom{n - i}{k - 1}$ of the $\binom nk$
# bags. We check this against real trees on every bag of a tiny sample.


# %%
def tree_at_zero(x):
    return DecisionTreeRegressor().fit(x[:, None], x).predict([[0.0]])[0]


x = np.sort(rng.random(7))
shares = special.comb(7 - np.arange(1, 8), 2) / special.comb(7, 3)
every_bag = [tree_at_zero(np.array(bag)) for bag in combinations(x, 3)]
assert np.isclose(np.mean(every_bag), shares @ x)

# %% [markdown]
# More data does not close the gap. With $k = 9$ and 2,000 rows, Algorithm 1's interval is tight
# about $W_9(0) = 0.1$, and far from $f(0) = 0$.

# %%
result = cb.bagging_interval(
    rng.random(2000), tree_at_zero, subsample_size=9, n_bags=200, rng=rng, progress=False
)
print(f"{result.low:.2f} to {result.high:.2f}")
assert result.low > 0
assert agrees(result.estimate, 1 / 10, np.sqrt(9 / (10**2 * 11) * (9 / 2000 + 1 / 200)))

# %% [markdown]
# The tolerance uses $\operatorname{Var} H_k = k/((k + 1)^2 (k + 2))$, and the fact that a bagged
# estimate from $D$ bags has variance at most $(k/n + 1/D)\,\operatorname{Var} H_k$.
#
# ## Many points at once
#
# The paper's Theorem 5 needs little of $H_k$: finite moments, and that one row has some influence
# on its mean. Nothing in it is special to optimisation. So we pass `bagging_interval` a function
# that grows a tree on a bag and predicts at all 50 points. Each tree serves every point.
#
# The data have five uniform features, Friedman's regression function
#
# $$
# f(x) = 10\sin(\pi x_1 x_2) + 20\,(x_3 - \tfrac12)^2 + 10 x_4 + 5 x_5,
# $$
#
# and standard normal noise. The outcome is the last column. A fixed `random_state` settles ties
# between splits, so that a tree depends on its bag alone.


# %%
def tree(bag):
    return DecisionTreeRegressor(random_state=0).fit(bag[:, :-1], bag[:, -1]).predict(study.POINTS)


rows = study.draw(200, rng)
cheap = cb.bagging_interval(
    rows, tree, subsample_size=20, n_bags=200, n_resamples=9, rng=rng, progress=False
)
assert cheap.low.shape == cheap.high.shape == (50,)

# %% [markdown]
# That grew $D(B + 1) = 2{,}000$ trees: 200 on the data, and 200 on each of nine resamples. Since
# the data are simulated, we can find $W_k$ by growing trees on fresh rows. For that we use the
# study's `tree`, which is the same but skips scikit-learn's input checks.

# %%
assert np.array_equal(study.tree(rows[:20]), tree(rows[:20]))
truth, truth_error = study.expected_tree(20, 5000, rng)
f = study.regression_function(study.POINTS)

fig, ax = plt.subplots()
margin = cheap.high - cheap.estimate
ax.errorbar(f, cheap.estimate, margin, fmt="o", alpha=0.6, label="95% interval")
ax.plot(f, truth, "k_", markersize=9, label="the target $W_k(x)$")
ax.axline((15, 15), slope=1, color="black", linestyle="--", linewidth=1, label="$f(x)$")
ax.set(xlabel="regression function $f(x)$ at the test point", ylabel="prediction")
ax.legend()
plt.show()

lowest, highest = f.argmin(), f.argmax()
assert exceeds([truth[lowest], f[highest]], [f[lowest], truth[highest]], truth_error.max())

# %% [markdown]
# The intervals follow the short black marks, and not the diagonal. A tree with 20 rows pulls extreme
# predictions towards the middle, and no interval for $W_k$ knows of this. Each interval is also
# for its own point: at 95% each, we expect a few of the 50 to miss.
#
# ## The infinitesimal jackknife
#
# The rival needs no resamples. Let $N_i$ say whether row $i$ is in a bag. A row matters if the
# bag's prediction moves with $N_i$, so the variance estimate is
#
# $$
# V = \Big(\frac{n}{n - k}\Big)^2 \sum_{i=1}^n \mathrm{Cov}(N_i, H_k)^2,
# $$
#
# with the covariance taken over the $D$ bags. Each of the $n$ covariances has Monte Carlo noise,
# which squaring turns into a bias of about $\frac{nk}{n - k}\,\operatorname{Var}(H_k)/D$. The *raw* form
# keeps that bias. The *debiased* form subtracts it, stops at zero, and adds the estimate's own
# noise $\operatorname{Var}(H_k)/D$. Both use normal quantiles.
#
# Here is the jackknife's first win: it works on a forest that you have already fitted.

# %%
forest = BaggingRegressor(
    n_estimators=300, max_samples=20, bootstrap=False, random_state=int(rng.integers(2**31))
)
forest.fit(rows[:, :-1], rows[:, -1])
bags = np.array(forest.estimators_samples_)
values = np.array([grown.predict(study.POINTS) for grown in forest.estimators_])
ij = jackknife([(bags, values)], n=200, replace=False)
assert np.allclose(ij.estimate, forest.predict(study.POINTS))

# %% [markdown]
# We check both forms against the formulas above.

# %%
in_bag = np.array([np.isin(np.arange(200), bag) for bag in bags])
covariances = in_bag.T @ (values - values.mean(axis=0)) / 300
raw, noise = (200 / 180) ** 2 * np.sum(covariances**2, axis=0), mean_error(values) ** 2
assert np.allclose(ij.raw, raw)
assert np.allclose(ij.debiased, np.maximum(raw - 200 * 20 / 180 * noise, 0) + noise)

# %% [markdown]
# ## At equal numbers of trees
#
# The study gives each method the same number of trees. Algorithm 1, with $B = 9$, spends a tenth
# of them on its estimate and the rest on resamples. The jackknife uses them all for both jobs.
# Coverage is averaged over the 50 points and 120 data sets. The points share their data, so the
# bars are two standard errors across data sets.

# %%
results = pd.read_csv("../paper/results/bagged_trees.csv")
study.figures(results)
plt.show()

# %% [markdown]
# **Where the jackknife wins.** From two or three trees a row, the debiased jackknife covers 0.94 or
# more. It is then 30 to 40% narrower than Algorithm 1 when $k$ is small beside $n$, a lead that
# shrinks with further trees, and at $k = n/2$ the two end level. Its estimate is the more accurate in every
# case, because it averages ten times as many trees.
# If you can afford that many trees, use it. At $k = 20$ even the raw jackknife is a little narrower
# than Algorithm 1 at every budget, and covers as well.
#
# **Where Algorithm 1 wins.** With fewer trees than rows, the debiased jackknife is the small
# difference of two noisy numbers, and it covers too rarely. The raw one is safe, but at $k = 100$
# it is then about twice as wide as Algorithm 1.
# Algorithm 1 stays near or above its level with any number of trees, for the reason given in
# [notebook 05](05_finite_bagging.ipynb). That matters most when $n$ is large.

# %% claims=["bagging: Algorithm 1"] evidence="simulated" verdict="holds"
by_method = {name: part.set_index(["n", "k", "trees"]) for name, part in results.groupby("method")}
ours, debiased, raw = (by_method[name] for name in study.METHODS)
assert at_least(ours.coverage, 0.95, ours.coverage_se)
assert np.all(debiased.squared_error < ours.squared_error)

plenty, scarce = debiased.query("trees > n"), debiased.query("trees < n")
assert at_least(plenty.coverage, 0.95, plenty.coverage_se)
assert exceeds(0.95, scarce.coverage, scarce.coverage_se)
assert debiased.width[200, 20, 600] < 0.65 * ours.width[200, 20, 600]
assert debiased.width[2000, 100, 3600] < 0.75 * ours.width[2000, 100, 3600]
assert np.all(raw.width[200, 20] < ours.width[200, 20])
assert raw.width[2000, 100, 100] > 2 * ours.width[2000, 100, 100]

# %% [markdown]
# We rerun a corner of the study, to see that its table still describes the code.

# %% claims=["bagging: Algorithm 1"] evidence="simulated" verdict="holds"
rerun = study.compare(200, 20, [100, 600], truth, 40, rng).set_index(["method", "trees"])
stored = results.query("n == 200 and k == 20 and trees <= 600").set_index(["method", "trees"])
assert agrees(rerun.width, stored.width, np.hypot(rerun.width_se, stored.width_se))

ours, debiased = rerun.loc["cheap bootstrap"], rerun.loc["jackknife, debiased"]
assert at_least(ours.coverage, 0.95, ours.coverage_se)
assert exceeds(0.95, debiased.coverage[100], debiased.coverage_se[100])

# %% [markdown]
# ## Two things that these intervals do not do
#
# With 3,600 trees, here is how often Algorithm 1 covers its target at a point, at all 50 points
# together, and how often it covers the regression function.

# %%
columns = ["coverage", "covers_all_points", "covers_regression_function"]
best = results.query("method == 'cheap bootstrap' and trees == 3600").set_index(["n", "k"])
for column in columns[1:]:
    assert exceeds(0.95, best[column], best[f"{column}_se"])
best[columns].round(2)

# %% [markdown]
# For all points together, ask for a level of $1 - 0.05/50$ at each, with `cheap.at(0.999)`. That is
# Bonferroni's rule; it leans on the far tail of the $t$ limit, which we have not tested. For the
# regression function there is no such remedy. A larger $k$ shrinks the bias, but more rows at the
# same $k$ only shrink the interval about the wrong value.
#
# ## What was and was not shown
#
# - **Exact:** the target. Bags drawn without replacement are unbiased for $W_k$.
# - **Simulated:** the comparison, on one regression function with fully grown trees. Coverage is an
#   average over test points.
# - **Not shown:** any guarantee for $k = n/2$, since Theorem 5 holds $k$ fixed. A default random forest
#   draws bags of $n$ rows with replacement, which is further still from the theorem, and we did not
#   try it.
