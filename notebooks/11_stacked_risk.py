# %% [markdown]
# # The risk of a stacked ensemble
#
# You have trained several models and kept $n$ rows aside. You blend the models, favouring those
# that do well on these rows. Can the same rows also tell you how good the blend is?
#
# Section 5 of Austern and Syrgkanis ("the stability paper") says yes, if the blend is not too sharp.
# This notebook finds what "too sharp" means, shows that the printed interval answers a slightly
# different question from ours, and builds the interval that `stacked_risk` gives by default.

# %%
import sys
from functools import partial

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import sympy as sp
from scipy import special, stats

import cheapboot as cb
from cheapboot.experiments.checks import (
    agrees,
    at_least,
    exceeds,
    mean_error,
    notebook_rng,
    rate_error,
)
from cheapboot.experiments.coverage import coverage_study
from cheapboot.experiments.style import use_style

sys.path.append("..")
from paper.studies import stacking_coverage as study

use_style()
rng = notebook_rng(11)

# %% [markdown]
# ## The claim
#
# The $p$ models were trained on other rows, so we treat them as fixed. Our $n$ is the paper's
# $n - m_n$. If model $k$ has mean loss $r_k$ on the $n$ rows $X$, the *smooth-stacked* ensemble
# averages the predictions with weights
#
# $$
# w_k = \frac{e^{-\beta r_k}}{\sum_j e^{-\beta r_j}}.
# $$
#
# At $\beta = 0$ this is a plain average, and as $\beta$ grows it picks the best model. Write
# $\hat R(w; X)$ for the ensemble's mean loss on $X$, and $R(w)$ for its true risk. Let $Z$ be a
# bootstrap resample of $X$, and $Y$ a fresh sample.
#
# **Proposition 3.** Suppose that the losses and predictions are bounded, the loss is smooth, and
# $\beta = o(\sqrt n)$. Then, given $X$, the laws of $\sqrt n\,\hat R(w(X); Z)$ and
# $\sqrt n\,\hat R(w(X); Y)$, each less its mean, become close in the distance $d_{\mathcal F}$ of
# [notebook 07](07_smooth_distance.ipynb).
#
# The text before it says more: that the bootstrap is systematically consistent *if and only if*
# $\beta = o(\sqrt n)$.
#
# ## Why one row matters little
#
# Move the risks along $r + tv$. Put $c_k = \sum_j w_j v_j - v_k$, and let $m_i = \sum_k w_k c_k^i$
# be its moments under the weights. The first three derivatives in $t$ are
#
# $$
# w_k' = \beta w_k c_k, \qquad w_k'' = \beta^2 w_k (c_k^2 - m_2), \qquad w_k''' = \beta^3 w_k (c_k^3 - 3 c_k m_2 - m_3).
# $$
#
# Each follows from the last, because $c_k' = -\beta m_2$ and $m_2' = \beta m_3$. Here sympy
# confirms them for three models, at any weights and in any direction.

# %% claims=["stability: Proposition 3"] evidence="symbolic" verdict="holds"
t, beta, w1, w2 = sp.symbols("t beta w1 w2")
w, v = sp.Matrix([w1, w2, 1 - w1 - w2]), sp.Matrix(sp.symbols("v1:4"))
tilted = [w[k] * sp.exp(-beta * t * v[k]) for k in range(3)]
c = [w.dot(v) - v[k] for k in range(3)]
m2, m3 = (sum(w[k] * c[k] ** i for k in range(3)) for i in (2, 3))

for order, factor in enumerate([c[0], c[0] ** 2 - m2, c[0] ** 3 - 3 * c[0] * m2 - m3], start=1):
    derivative = sp.diff(tilted[0] / sum(tilted), t, order).subs(t, 0)
    assert sp.expand(derivative - beta**order * w1 * factor) == 0

# %% [markdown]
# Changing one row moves each risk by at most $L/n$, where $L$ bounds the change in a loss. So take
# $|v_k| \le L/n$. In units of $L/n$, we have $|c_k| \le 2$ and $m_2 \le 1$, since $m_2$ is the
# variance of a number in $[-1, 1]$. Under the weights, the mean of $|c|$ is then at most 1 and the
# mean of $|c|^3$ at most 2. Summing over the models term by term,
#
# $$
# \sum_k |w_k'| \le \frac{\beta L}{n}, \qquad \sum_k |w_k''| \le 2\Big(\frac{\beta L}{n}\Big)^2, \qquad \sum_k |w_k'''| \le 7\Big(\frac{\beta L}{n}\Big)^3.
# $$
#
# The number of models does not appear. That is what the softmax buys: a hard minimum can move
# all its weight for one row. We try the bounds on random weights and directions. The first is
# attained by two tied models that are pushed apart.

# %%
weights = rng.dirichlet(np.full(30, 0.05), size=5000)
push = rng.choice([-1.0, 1.0], size=weights.shape)
centred = np.sum(weights * push, axis=1, keepdims=True) - push
second, third = (np.sum(weights * centred**i, axis=1, keepdims=True) for i in (2, 3))
factors = [centred, centred**2 - second, centred**3 - 3 * centred * second - third]
largest = np.array([np.sum(weights * np.abs(f), axis=1).max() for f in factors])
assert np.all(largest <= np.array([1, 2, 7]) + 1e-12) and largest[0] > 0.99

# %% [markdown]
# So each row bends the weights by about $\beta/n$, in its own favour. The ensemble's loss on its
# own rows is then too low by about $\beta/n$, while the standard error is about $1/\sqrt n$. The
# ratio is $\beta/\sqrt n$, which is the paper's threshold. But which statement is it the
# threshold *of*?
#
# ## Three readings
#
# | Reading | What the bootstrap does | What it should imitate |
# |---|---|---|
# | Frozen, as printed | Resamples the losses of $w(X)$ | $\hat R(w(X); Y)$ about its mean |
# | Refitted | Chooses weights again on each resample | $\hat R(w(Y); Y)$ about its mean |
# | Same rows | Resamples the losses of $w(X)$ | $\hat R(w(X); X) - R(w(X))$ |
#
# The last is what a user needs, as there is no fresh sample $Y$. One small case separates them.
# The outcome has mean 0 and variance 1, and two models predict $+1$ and $-1$. Under squared loss
# they are tied. With $\bar y$ and $q$ the sample means of $y$ and $y^2$, the ensemble predicts
# $a = \tanh(2\beta\bar y)$, its risk on the rows is $q - 2a\bar y + a^2$, and its true risk is
# $1 + a^2$.

# %%
y, signs = rng.normal(size=50), np.tile([1.0, -1.0], (50, 1))
result = cb.stacked_risk(y, signs, beta=3, method="as-printed", rng=rng)
a = np.tanh(2 * 3 * y.mean())
assert np.isclose(result.weights @ [1, -1], a)
assert np.isclose(result.estimate, np.mean(y**2) - 2 * a * y.mean() + a**2)

# %% [markdown]
# Put $u = \sqrt n\,\bar y$, which is nearly standard normal. On the $\sqrt n$ scale, the term in
# $q$ is an ordinary mean, and the bootstrap gets it right. The trouble is in the rest.
#
# - **Frozen.** Given $X$, $a$ is a constant in $[-1, 1]$. The statistic is a mean of bounded
#   independent terms, so the central limit theorem serves for every $\beta$.
# - **Refitted.** The rest is $\sqrt n\,a^2 - 2au \approx 4(\beta^2 - \beta)u^2/\sqrt n$. A resample
#   turns $u^2$ into $(u + N)^2$, for a new normal $N$, and that has the wrong law. The term must
#   vanish, which needs $\beta = o(n^{1/4})$.
# - **Same rows.** The $a^2$ cancels, and $-2u\tanh(2\beta u/\sqrt n)$ is left. It is never positive,
#   and it vanishes if and only if $\beta = o(\sqrt n)$.

# %% claims=["stability: Proposition 3"] evidence="symbolic" verdict="holds as corrected"
u, n, b = sp.symbols("u n b", positive=True)
blend = sp.tanh(2 * beta * u / sp.sqrt(n))
refitted, same_rows = sp.sqrt(n) * blend**2 - 2 * blend * u, -2 * blend * u


def limit(term, exponent):
    return sp.limit(term.subs(beta, b * n ** sp.Rational(exponent)), n, sp.oo)


assert limit(refitted, "1/5") == 0 and limit(refitted, "1/4") == 4 * b**2 * u**2
assert limit(same_rows, "2/5") == 0 and limit(same_rows, "1/2") == -2 * u * sp.tanh(2 * b * u)

# %% [markdown]
# Now we measure it. Let $y$ be $-\sqrt 2$, $0$ or $\sqrt 2$ with probabilities
# $\frac14, \frac12, \frac14$. A sample is then three counts, so a huge $n$ costs nothing. We hold
# the data at a typical position, $u = 1$, and compare 2,000 bootstrap draws with 2,000 draws of
# what they should imitate.

# %%
VALUES = np.array([-1, 0, 1]) * np.sqrt(2)
[counting] = rng.spawn(1)  # its own stream, since NumPy versions draw large counts differently


def moments(n, mean):
    """The means of y and y² in 2,000 samples, from the three-point law with this mean."""
    shares = counting.multinomial(n, [0.25, 0.5, 0.25] + mean * VALUES / 4, size=2000) / n
    return shares @ VALUES, shares @ VALUES**2


def error(reading, n, beta, bootstrap):
    """Draws of the reading's statistic, on resamples of the data or on fresh samples."""
    observed = 1 / np.sqrt(n)
    mean = observed if bootstrap else 0
    y_bar, q = moments(n, mean)
    frozen, refit = np.tanh(2 * beta * observed), np.tanh(2 * beta * y_bar)
    if reading == "refitted":
        risk = q - 2 * refit * y_bar + refit**2
        return np.sqrt(n) * (risk - risk.mean())
    a = refit if reading == "same rows" and not bootstrap else frozen
    return np.sqrt(n) * (q - 1 - 2 * a * (y_bar - mean))


# %% [markdown]
# Two finite samples are never at distance 0. As a floor, we also measure the distance between two
# sets of fresh draws, for the widest frozen law. Each is repeated ten times, for its Monte Carlo error.


# %%
def distances(reading, n, exponent, bootstrap=True):
    draw = partial(error, reading, n, n**exponent)
    return [cb.smooth_distance(draw(bootstrap), draw(False), spacing=0.25).low for _ in range(10)]


SIZES, EXPONENTS = [10**2, 10**5, 10**8], [1 / 8, 1 / 4, 3 / 8, 1 / 2]
READINGS = ["frozen", "refitted", "same rows"]
found = {
    (r, e): np.transpose([distances(r, n, e) for n in SIZES]) for r in READINGS for e in EXPONENTS
}
floor = distances("frozen", SIZES[-1], 1 / 2, bootstrap=False)

# %%
fig, axes = plt.subplots(1, 3, sharey=True, figsize=(7.2, 3.4))
for (reading, exponent), d in found.items():
    ax = axes[READINGS.index(reading)]
    label = rf"$\beta = n^{{{sp.Rational(exponent)}}}$"
    ax.errorbar(SIZES, d.mean(axis=0), 1.96 * mean_error(d), marker="o", label=label)
    ax.set(title=reading, xscale="log", yscale="log", xlabel="rows $n$")
for ax in axes:
    ax.axhspan(0, np.mean(floor) + 2 * mean_error(floor), color="0.9", zorder=0)
axes[0].set_ylabel("$d_F$ from bootstrap to target")
axes[0].legend()
plt.show()

# %% [markdown]
# The grey band is the floor, and the bars are 95% intervals. The frozen reading sits at the
# floor for every $\beta$. The refitted one stalls at $n^{1/4}$ and diverges beyond it. The
# same-rows one falls, slowly, until $\beta$ reaches $\sqrt n$.

# %% [markdown] erratum="stability: Proposition 3"
# ### The threshold in β belongs to a different statement
#
# **Printed.** The bootstrap is systematically consistent for the stacked ensemble's risk if and
# only if $\beta_n = o(\sqrt{n - m_n})$. Proposition 3 freezes the ensemble, and its last display
# bounds the error of the ensemble's mean loss on a fresh sample $Y$.
#
# **Correction.** We do not dispute the proposition, but its condition is not what decides it. For
# two tied models that predict $\pm 1$ under squared loss, the frozen bootstrap is consistent for
# every $\beta_n$. If the weights are chosen again on each resample, it needs
# $\beta_n = o((n - m_n)^{1/4})$. The printed threshold is the right one when the data $X$ replace
# $Y$ in the last display, which compares the in-sample risk with the true risk. We have not seen
# the example in the paper's Appendix K.


# %% claims=["stability: Proposition 3"] evidence="simulated" verdict="holds as corrected"
def margin(a, b):
    """The standard error of the difference between two lists' means."""
    return np.hypot(mean_error(a), mean_error(b))


for (reading, exponent), d in found.items():
    first, last = d[:, 0], d[:, -1]
    if reading == "frozen" or (reading == "refitted" and exponent < 1 / 4):
        assert at_least(np.mean(floor), last.mean(), margin(floor, last))
    elif reading == "same rows" and exponent < 1 / 2:
        assert exceeds(first.mean(), last.mean(), margin(first, last))
    else:
        assert exceeds(last.mean(), 10 * np.mean(floor), margin(floor, last))

# %% [markdown]
# ## Theorem 2 at the threshold
#
# For $\beta \propto \sqrt n$, the paper points to the corrected interval of its Theorem 2 (see
# [notebook 09](09_centering_and_correction.ipynb)). That needs a Hölder constant: how far can the
# statistic's mean move when every row is shifted by $x/\sqrt n$?
#
# Keep the two models, and score a prediction $a$ by the margin loss $-ay$. With $\beta = b\sqrt n$,
# the scaled in-sample risk is $g = -u\tanh(bu)$. Its slope in $u$ is $-(\tanh s + s\,\mathrm{sech}^2 s)$
# at $s = bu$, which never exceeds 1.2 in size. So $C = 1.2$ and $\alpha = 1$, whatever $b$ is.
# We take $b = 2$ and normal outcomes, so that $E\,g$ is a one-dimensional integral.


# %%
def g(y, axis=-1):
    u = np.sqrt(y.shape[axis]) * y.mean(axis=axis)
    return -u * np.tanh(2 * u)


def margin_loss(y, prediction):
    return -y * prediction


result = cb.stacked_risk(
    y, signs, loss=margin_loss, beta=2 * np.sqrt(50), method="as-printed", rng=rng
)
assert np.isclose(np.sqrt(50) * result.estimate, g(y))
s = np.linspace(0, 20, 20_001)
assert 1.19 < np.max(np.tanh(s) + s / np.cosh(s) ** 2) <= 1.2
expected_g = stats.norm.expect(lambda u: -u * np.tanh(2 * u))

# %% [markdown]
# We compare the basic bootstrap, with the weights refitted, against Theorem 2 as printed and the
# shorter form that `corrected_interval` uses by default.


# %% claims=["stability: Proposition 3", "stability: Theorem 2"] evidence="simulated" verdict="holds"
def three_intervals(rng):
    y = rng.normal(size=100)
    options = {"holder_constant": 1.2, "n_resamples": 399, "vectorized": True, "rng": rng}
    printed = cb.corrected_interval(y, g, method="as-printed", **options)
    basic = 2 * g(y) - np.quantile(printed.replicates, [0.975, 0.025])
    return {
        "basic": basic,
        "Theorem 2": printed,
        "shortened": cb.corrected_interval(y, g, **options),
    }


table = coverage_study(three_intervals, expected_g, n_replications=400, rng=rng)
assert exceeds(0.95, table.coverage["basic"], rate_error(0.95, 400))
assert at_least(table.coverage[["Theorem 2", "shortened"]], 0.95, rate_error(0.95, 400))
table[["coverage", "coverage_low", "coverage_high", "width"]].round(2)

# %% [markdown]
# The correction restores coverage, with a wide interval. Mind its target, though. It covers the
# *expected in-sample* risk, which is negative here, while every blend of these two models has true
# risk 0. And under squared loss the term $\sqrt n\,a^2$ makes $C$ grow like $\sqrt n$, so the
# interval for the unscaled risk would never shrink. For the true risk we need another tool.
#
# ## An interval for the true risk
#
# The bias arose because each row helped to choose the weights that score it. So score row $i$
# with the weights from the other $n - 1$ rows. No model is trained again: subtracting the row's
# losses from the totals gives all $n$ sets of weights in $O(np)$ time.
#
# Our test case is hard on purpose. The outcome is uniform with variance 1, and each of 50 models
# predicts its own independent $\pm 1$. All are tied, and the true risk is $1 + \lVert w\rVert^2$.

# %%
coins = study.CoinFlips()
y, predictions = coins.draw(100, rng)
result = cb.stacked_risk(y, predictions)

losses = (y[:, None] - predictions) ** 2
without = [special.softmax(-result.beta * np.delete(losses, i, 0).mean(axis=0)) for i in range(100)]
assert np.isclose(result.estimate, np.mean((y - np.sum(without * predictions, axis=1)) ** 2))
result

# %% [markdown]
# This estimate is nearly unbiased, but its $n$ terms now depend on each other, so their standard
# error is too small when $\beta$ is large. The default interval takes four precautions.
#
# 1. **It spans both intervals**, the in-sample and the leave-one-out. They drift apart just when
#    the choice of weights matters, and coincide when one model is far ahead.
# 2. **It raises the upper end for skewness.** A sample that misses the large losses has both a low
#    mean and a low variance. As in Wilson's interval for a proportion, we judge a larger mean by
#    the larger variance that would come with it. The upper end is $x$ standard errors away, where
#    $x^2 = t^2(1 + 1.25\,\hat\gamma x/\sqrt n)$, $t$ is Student's quantile and $\hat\gamma$ the
#    skewness of the losses. We chose the 1.25 by simulation.
# 3. **Under log loss it leaves room for one more mistake.** Much of an accurate classifier's risk
#    lies in a few confident errors, and a sample may hold none. So the interval also spans the $t$
#    interval with one extra row. Its loss is the median cost of a wrong label, capped at $\log n$,
#    but no less than the cost that the ensemble itself expects of one.
# 4. **It scales $\beta$.** The default is $n^{1/3}$ over the standard deviation of the best model's
#    losses. That is $o(\sqrt n)$, and it does not depend on the units of $y$.

# %%
rescaled = cb.stacked_risk(1000 * y, 1000 * predictions)
assert np.allclose(rescaled.weights, result.weights)
assert np.allclose([rescaled.low, rescaled.high], 1e6 * np.array([result.low, result.high]))

# %% [markdown]
# Here is the coverage of the true risk as $\beta$ grows, from a study with 2,000 data sets a point.
# "Paper" is the printed bootstrap interval, centred at the in-sample risk.

# %%
results = pd.read_csv("../paper/results/stacking_coverage.csv")
study.against_beta(results)
plt.show()

# %% [markdown]
# The paper's interval fails long before $\sqrt n$, because $\beta/\sqrt n$ shrinks so slowly.
# Leaving one out mends most of that, and spanning both intervals keeps coverage above 0.92 up to
# $\sqrt n$. Far beyond it the weights are almost a hard choice, and our interval fails too; the
# result then warns of it. We rerun one point, to see that the table still describes the code.

# %% claims=["stability: Proposition 3"] evidence="simulated" verdict="holds as corrected"
powers = results.query("beta_rule == 'power' and exponent <= 0.5")
assert at_least(powers.query("method == 'default'").coverage, 0.92, rate_error(0.92, 2000))

stored = powers.query("n == 100 and exponent == 0.25").set_index("method").coverage
rerun = study.run(rng, "50 coin flips", 100, "power", 500, 0.25).set_index("method").coverage
assert agrees(rerun, stored, np.hypot(rate_error(stored, 500), rate_error(stored, 2000)))
assert exceeds(0.95, rerun["paper"], rate_error(0.95, 500))

# %% [markdown]
# At the default $\beta$, the study also tries skewed losses, near-duplicate models and real data.
# The plain interval is Student's, from the ensemble's in-sample losses.

# %%
study.across_cases(results)
plt.show()

# %% [markdown]
# The default is wider where the plain interval covers too rarely, and costs little where one model
# is far ahead. Its weak spot is a heavy tail with few rows: at $n = 30$, with Laplace or $t_5$
# noise, it covers about 0.93. We rerun Laplace noise at $n = 100$, where the allowance for skewness
# is needed.

# %%
default = results.query("beta_rule == 'default' and method == 'default' and n >= 100")
assert at_least(default.coverage, 0.95, rate_error(0.95, 2000))
assert default[default.case.str.contains("one clear winner")].width_over_plain.max() <= 1.25

rerun = study.run(rng, "Laplace noise", 100, "default", 2000).set_index("method").coverage
assert at_least(rerun["default"], 0.95, rate_error(0.95, 2000))
assert exceeds(0.95, rerun["plain"], rate_error(0.95, 2000))

# %% [markdown]
# ## Real models
#
# We train four scikit-learn classifiers on a third of its handwritten digits. The other two thirds
# serve as the population, so that the true risk of any blend is known. A user holds only a sample
# from it, here 300 rows.

# %%
from sklearn.datasets import load_digits
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier

pixels, digit = load_digits(return_X_y=True)
train, rest = np.split(rng.permutation(len(digit)), [len(digit) // 3])
models = {
    "logistic": LogisticRegression(C=0.1, solver="newton-cg", tol=1e-8),
    "discriminant": LinearDiscriminantAnalysis(solver="lsqr", shrinkage=0.3),
    "neighbours": KNeighborsClassifier(10, weights="distance", algorithm="ball_tree"),
    "naive Bayes": GaussianNB(var_smoothing=0.1),
}
fitted = {name: model.fit(pixels[train], digit[train]) for name, model in models.items()}

# %% [markdown]
# `stacked_risk` takes each model's `predict_proba` as it comes.

# %%
held_out = rng.choice(rest, 300)
probabilities = {name: model.predict_proba(pixels[held_out]) for name, model in fitted.items()}
result = cb.stacked_risk(digit[held_out], probabilities, loss="log")
pd.DataFrame({"own log loss": result.risks, "weight": result.weights}, index=result.models).round(2)

# %%
everywhere = np.stack([model.predict_proba(pixels[rest]) for model in fitted.values()], axis=1)
truth = log_loss(digit[rest], np.einsum("k,ikc->ic", result.weights, everywhere))
print(f"Interval {result.low:.2f} to {result.high:.2f}; true risk {truth:.2f}")

# %% [markdown]
# One interval proves nothing, so we draw the 300 rows 500 times.

# %%
population = study.Population(digit[rest], everywhere)
assert np.isclose(population.risk(result.weights), truth)
table = coverage_study(partial(study.trial, case=population, n=300), 0, n_replications=500, rng=rng)
assert at_least(table.coverage["default"], 0.95, rate_error(0.95, 500))
table.loc[["plain", "default"], ["coverage", "coverage_low", "coverage_high", "width"]].round(2)

# %% [markdown]
# ## What we could not check

# %% [markdown] claims=["stability: Appendix K", "stability: Appendix R"] verdict="not checkable"
# The paper's example with $\beta \propto \sqrt n$ is in Appendix K, and its proof of Proposition 3 in
# Appendix R. We had neither.

# %% [markdown]
# ## What was and was not shown
#
# - **Derived:** the softmax's derivative bounds for any number of models, and the three thresholds
#   for one pair of tied models. That pair shows that a rate is needed, but not that it is enough in
#   general.
# - **Simulated:** the three readings, and the coverage of every interval. The default is ours, and
#   its allowances were chosen on cases like those shown.
# - **Not shown:** anything for predictions from cross-validation: we assume independent rows on which
#   no model was trained. The target is the risk of these fitted models with these weights, and not
#   the average risk of the training procedure.
#
# Next: [where the two papers meet](12_where_the_papers_meet.ipynb).
