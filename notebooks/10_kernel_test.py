# %% [markdown]
# # Choosing a kernel without splitting the data
#
# Do two samples come from one distribution? A kernel test answers by asking whether rows resemble
# their own sample more than the other. But a narrow kernel sees only fine detail and a wide one
# only broad shape, and we seldom know which matters. The usual remedy spends half the data on
# choosing the kernel, and tests it on the other half.
#
# Section 4 of Austern and Syrgkanis, *Asymptotics of the Bootstrap via Stability* ("the stability
# paper"), spends all the data on both. It chooses softly, and lets the bootstrap account for the
# choice. We check that this works in the limit, see how it can fail long before the limit, and
# mend it.

# %%
import sys
from itertools import combinations, product

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import sympy as sp
from scipy import special

import cheapboot as cb
from cheapboot.experiments.checks import (
    agrees,
    at_least,
    exceeds,
    mean_error,
    notebook_rng,
    rate_error,
)
from cheapboot.experiments.style import reference_line, use_style

sys.path.append("..")
from paper.studies import kernel_level, kernel_power

use_style()
rng = notebook_rng(10)

# %% [markdown]
# ## The statistic
#
# Both samples have $n$ rows, and we treat row $i$ of each as a pair $(x_i, y_i)$. For a kernel $K$,
#
# $$
# H_{ij} = K(x_i, x_j) + K(y_i, y_j) - K(x_i, y_j) - K(y_i, x_j).
# $$
#
# The mean $M$ of this matrix estimates the squared *maximum mean discrepancy* (MMD), which is zero
# when the distributions agree. When they differ, $v$ below estimates the variance of $\sqrt n M$.
# The paper scores each candidate kernel by $p$, and averages the candidates' $M$ by a softmax:
#
# $$
# v = \frac4{n^3} \sum_i \Big(\sum_j H_{ij}\Big)^2 - 4M^2, \qquad
# p = \frac{M}{v + \lambda}, \qquad
# \hat T = \sum_k \omega_k M_k, \quad \omega_k \propto e^{\beta p_k}.
# $$
#
# Here it is word for word, with Gaussian kernels. Each function also accepts a stack of data sets.


# %%
def gaussian(a, b, bandwidth):
    squares = ((a[..., :, None, :] - b[..., None, :, :]) ** 2).sum(axis=-1)
    return np.exp(-squares / (2 * bandwidth**2))


def mmd_and_variance(x, y, h):
    H = gaussian(x, x, h) + gaussian(y, y, h) - gaussian(x, y, h) - gaussian(y, x, h)
    return H.mean(axis=(-2, -1)), 4 * H.mean(axis=-1).var(axis=-1)


def t_hat(x, y, bandwidths, beta=1, ridge=1):
    """The statistic and its weights. `ridge` is λ."""
    M, v = np.stack([mmd_and_variance(x, y, h) for h in bandwidths], axis=1)
    weights = special.softmax(beta * M / (v + ridge), axis=0)
    return (weights * M).sum(axis=0), weights


# %% [markdown]
# To calibrate it, draw $n$ pairs with replacement, and swap each drawn pair's two halves on the toss
# of a coin. The swap makes the null true of the resample, whether or not it was true of the data.
# The p-value is the share of resamples whose $\hat T$ reaches that of the data.


# %%
def resample(x, y, count, swap=0.5):
    drawn = rng.integers(len(x), size=(count, len(x)))
    swapped = rng.random((count, len(x), 1)) < swap
    return np.where(swapped, y[drawn], x[drawn]), np.where(swapped, x[drawn], y[drawn])


# %% [markdown]
# ## The claim
#
# **Proposition 2.** Let the pairs be independent, with one law. Let the $p_n$ kernels be continuous
# and positive definite, with bounded traces, and let $D_n \ge 1$ bound the $L_{120}$ norm of their
# largest diagonal value. Suppose that
#
# $$
# \frac{\beta_n \log(p_n)\, D_n^4}{\lambda_n^2} = o(n^{1/6}).
# $$
#
# Write $Z^M$ for a swapped resample, and $Y^M$ for a fresh data set, swapped likewise. Then, given
# the data, the laws of $n\hat T(Z^M)$ and $n\hat T(Y^M)$ approach each other in
# [the smooth distance $d_{\mathcal F}$](07_smooth_distance.ipynb), in the mean.
#
# Under the null a swap changes no law, so the second is the null law of the statistic.
#
# ## Why it is true
#
# A kernel is an inner product of features $\phi$. With $u_i = \phi(x_i) - \phi(y_i)$ we get
# $H_{ij} = \langle u_i, u_j \rangle$, and so $nM = \lVert \sqrt n\, \bar u \rVert^2$. That is a
# smooth function of a scaled mean, the kind of statistic that
# [Theorem 1](08_lindeberg_stability.ipynb) covers. The condition on $\beta$ and $\lambda$ keeps the
# softmax from being so sharp that one pair can move it.
#
# Theorem 1 alone says that the bootstrap is centred in the wrong place: resamples have mean
# $\bar u$ where the null has 0. The swap turns $u_i$ into $-u_i$, so that both means are exactly 0.
# It is [the centred bootstrap](09_centering_and_correction.ipynb), had for a coin toss.
#
# ## The identities, exactly
#
# A swap only changes signs in $H$. So let $w_i$ count the draws of pair $i$, and let $s_i$ count them
# with a minus sign for each that was swapped. With $A = Hs$, a resample has
#
# $$
# M^* = \frac1{n^2} \sum_i s_i A_i, \qquad v^* = \frac4{n^3} \sum_i w_i A_i^2 - 4M^{*2},
# \qquad E^*[nM^*] = \frac{\operatorname{tr} H}{n} .
# $$
#
# One matrix product thus gives every replicate. We check this for three pairs, on all 216 resamples,
# with the kernel's 21 values left as symbols. Rows 0 to 2 are $x$, and rows 3 to 5 are $y$.

# %% claims=["stability: Section 4"] evidence="symbolic" verdict="holds"
_, *values = sp.ring("k:21", sp.QQ)  # polynomials with rational coefficients
K = np.empty((6, 6), object)
K[np.triu_indices(6)] = K.T[np.triu_indices(6)] = values


def h_matrix(first):
    x, y = np.array(first), (np.array(first) + 3) % 6
    return K[np.ix_(x, x)] + K[np.ix_(y, y)] - K[np.ix_(x, y)] - K[np.ix_(y, x)]


H, total = h_matrix([0, 1, 2]), 0
for draw in product(range(6), repeat=3):
    kept, swapped = np.bincount(draw, minlength=6).reshape(2, 3).astype(object)
    w, s, literal = kept + swapped, kept - swapped, h_matrix(draw)
    assert literal.sum() == s @ H @ s
    assert (literal.sum(axis=1) ** 2).sum() == w @ (H @ s) ** 2
    total += literal.sum()
assert total == 216 * H.trace()

# %% [markdown]
# The library's `kernel_test` uses that product, with the user's own kernels, $\beta$ and $\lambda$.
# Three pairs allow only a few values of $\hat T$, so each of its replicates must be one of the 216
# that the literal code gives, and their mean must agree too.

# %% claims=["stability: Section 4"] evidence="exact" verdict="holds"
rows, widths = rng.normal(size=(6, 2)), [0.5, 1, 2]
draws = np.array(list(product(range(6), repeat=3)))
possible, _ = t_hat(rows[draws], rows[(draws + 3) % 6], widths, beta=2, ridge=0.1)

printed = {"method": "as-printed", "rng": rng, "progress": False}
fast = cb.kernel_test(rows[:3], rows[3:], kernels=widths, beta=2, regularization=0.1, **printed)
assert np.isclose(fast.statistic, t_hat(rows[:3], rows[3:], widths, 2, 0.1)[0])
assert np.isclose(fast.replicates[:, None], possible).any(axis=1).all()
assert agrees(fast.replicates.mean(), possible.mean(), mean_error(fast.replicates))

# %% [markdown]
# ## The convergence, simulated
#
# Take standard normal data, three bandwidths and $\beta = \lambda = 1$, which meet the condition. At
# each $n$ we simulate the null law of $n\hat T$ from fresh data sets. Then we measure how far from
# it the bootstrap law lies, for each of 80 data sets. We also try the bootstrap with no swap.


# %%
def null_law(n, count=3000):
    stacks = rng.normal(size=(count // 100, 2, 100, n, 1))
    return n * np.concatenate([t_hat(x, y, widths)[0] for x, y in stacks])


def distances(n, law):
    x, y = rng.normal(size=(2, n, 1))
    swapped = cb.kernel_test(x, y, kernels=widths, n_resamples=3000, **printed).replicates
    unswapped = t_hat(*resample(x, y, 100, swap=0), widths)[0]
    return [cb.smooth_distance(n * t, law, spacing=0.2).high for t in (swapped, unswapped)]


sizes = [3, 12, 48]
laws = {n: null_law(n) for n in sizes}
found = np.array([[distances(n, laws[n]) for n in sizes] for _ in range(80)])
mean, error = found.mean(axis=0), mean_error(found)

# %% [markdown]
# Two finite samples of one law are some way apart too. That floor is the dashed line.

# %% claims=["stability: Proposition 2"] evidence="simulated" verdict="holds"
twins = rng.choice(laws[48], (10, 2, 3000))
floor = np.mean([cb.smooth_distance(a, b, spacing=0.2).high for a, b in twins])

fig, ax = plt.subplots()
for k, label in enumerate(["resample and swap", "resample only"]):
    ax.errorbar(sizes, mean[:, k], 1.96 * error[:, k], marker="o", label=label)
reference_line(ax, floor, "floor of the simulation")
ax.set(
    xscale="log", yscale="log", xlabel="pairs $n$", ylabel=r"mean $d_\mathcal{F}$, with 95% bars"
)
ax.set_xticks(sizes, sizes)
ax.tick_params(axis="x", which="minor", bottom=False, labelbottom=False)
ax.legend(loc=(0.03, 0.12))

assert exceeds(mean[0, 0], mean[2, 0], np.hypot(error[0, 0], error[2, 0]))
assert exceeds(mean[2, 1], mean[2, 0], np.hypot(error[2, 1], error[2, 0]))

# %% [markdown]
# With the swap, the distance roughly halves each time that $n$ is multiplied by four. Without it, the
# bootstrap stays wrong.
#
# The proposition has a price that is easy to miss. Under the null $M$ is of order $1/n$, so
# $\beta p \le \beta M / \lambda$ is of order $\beta / (\lambda n)$. For a fixed set of kernels and
# $\lambda \le 1$, the condition sends this to zero. The weights then tend to be *equal*, and the same
# holds under any alternative so faint that the test could miss it. In the regime that is proved,
# the test averages its kernels and does not choose among them. Below, thirty times as many pairs
# must leave less than a fifth of the gap between the greatest weight and the least.


# %% claims=["stability: Proposition 2"] evidence="simulated" verdict="holds"
def unevenness(n):
    x, y = rng.normal(size=(2, n, 1))
    return np.ptp(cb.kernel_test(x, y, kernels=widths, n_resamples=1, **printed).weights)


few, many = (np.array([unevenness(n) for _ in range(100)]) for n in (10, 300))
assert exceeds(few.mean() / 5, many.mean(), np.hypot(mean_error(few) / 5, mean_error(many)))

# %% [markdown]
# ## A case that breaks it
#
# To make the softmax choose, one must raise $\beta$ or lower $\lambda$. The paper suggests no values.
# Try $\lambda = 10^{-8}$, a mere guard against dividing by zero, with the customary bandwidths from a
# quarter to four times the typical distance. Both samples are standard normal in ten dimensions, so
# the test should reject one time in twenty.

# %% claims=["stability: Section 4"] evidence="simulated" verdict="fails as printed"
customary = np.sqrt(20) * np.geomspace(1 / 4, 4, 5)


def rejections(count, m, n, d, draw=rng.normal, **options):
    samples = ((draw(size=(m, d)), draw(size=(n, d))) for _ in range(count))
    return np.mean(
        [cb.kernel_test(x, y, n_resamples=99, **options).pvalue <= 0.05 for x, y in samples]
    )


rate = rejections(100, 50, 50, 10, kernels=customary, regularization=1e-8, **printed)
assert exceeds(rate, 0.5, rate_error(0.5, 100))

# %% [markdown]
# It rejects almost every time. A larger study shows that more data do not soon help, and that a
# large $\lambda$ errs the other way in ten dimensions. The pairing is a second trap: if both samples
# arrive sorted, the pairs are not independent, and in one dimension even $\lambda = 1$ mostly rejects.

# %%
level = pd.read_csv("../paper/results/kernel_level.csv")
kernel_level.figures(level)

worst = level.query("regularization == 1e-8 and dimension == 10")
assert (worst["rate_low"] > 0.9).all()
assert level.query("method == 'as-printed' and data == 'sorted'")["rate_low"].item() > 0.5

# %% [markdown]
# The cause is the diagonal. The narrowest kernel finds no two rows alike, so its $H$ is nearly $2I$.
# Then $M \approx 2/n$ whatever the data, all row sums are equal, $v \approx 0$, and this blind kernel
# wins the softmax by a landslide. A resample has duplicates, which make the row sums unequal. The
# narrow kernel loses its lead, and the widest, whose $M$ is tiny, wins instead. The data and the
# resamples are being measured with different rulers.

# %%
x, y = rng.normal(size=(2, 50, 10))
observed, on_data = t_hat(x, y, customary, ridge=1e-8)
replicates, on_resamples = t_hat(*resample(x, y, 100), customary, ridge=1e-8)

assert on_data[0] > 0.9 and on_resamples[-1].mean() > 0.5
assert observed > 2 * np.median(replicates)

# %% [markdown]
# This does not contradict Proposition 2, whose $\beta / \lambda^2$ is here $10^{16}$. It shows that
# the condition matters. And the widest kernel wins those resamples for a reason of its own.

# %% [markdown] erratum="stability: Section 4"
# ### The kernel's score lacks a square root
#
# **Printed.** Section 4 selects "the kernel that gives rise to a test with the highest (estimated)
# power" by maximising $p_\theta = \hat M / (\hat v + \lambda)$, where $\hat M$ is the squared MMD and
# $\hat v$ estimates the variance of $\sqrt n \hat M$.
#
# **Correction.** The score for power is $\hat M / \sqrt{\hat v + \lambda}$. Under an alternative
# $\hat M$ is about normal, so power grows with its mean over its standard deviation. Multiplying a
# kernel by $c$ leaves its test unchanged, and as $\lambda \to 0$ it leaves the corrected score
# unchanged too. It divides the printed score by $c$, so the printed score favours kernels that are
# merely faint.

# %% claims=["stability: Section 4"] evidence="exact" verdict="holds as corrected"
M, v, c = sp.symbols("M v c", positive=True)
scaled = {M: c * M, v: c**2 * v}
assert (M / sp.sqrt(v)).subs(scaled, simultaneous=True) == M / sp.sqrt(v)
assert (M / v).subs(scaled, simultaneous=True) == M / v / c

# One kernel offered twice: the copy divided by ten takes all the weight.
twice = [lambda a, b: gaussian(a, b, 4), lambda a, b: gaussian(a, b, 4) / 10]
assert cb.kernel_test(x, y, kernels=twice, regularization=1e-8, **printed).weights[1] > 0.99

# %% [markdown]
# ## The repair
#
# The library's default keeps the paper's idea, a softmax on all the data, and changes three things.
#
# **Relabel instead of resampling.** Under the null, every way to split the pooled rows into the two
# samples is equally likely. So the true split is as likely to rank in any place among random ones,
# and the level is exact: for any statistic, at any sizes, in any order of rows. Ties count against
# rejection. Nothing is duplicated, so the rulers stay the same. The kernels may be built from the
# pooled rows, provided that they never see the labels.
#
# **Standardise each score, with no diagonal.** For sizes $m$ and $n$, with $N = m + n$, let $a$ be the
# 0/1 labels. Let $\tilde K$ be the pooled kernel matrix with a zero diagonal, less the terms
# $c_i + c_j$ that make every row sum to zero. Then $a'\tilde K a$ is proportional to the unbiased
# squared MMD, and
#
# $$
# z = \frac{a' \tilde K a}{\sqrt{2 q \lVert \tilde K \rVert_F^2}}, \qquad
# q = \frac{m(m-1)\,n(n-1)}{N(N-1)(N-2)(N-3)},
# $$
#
# has mean 0 and variance 1 over the splits. No $\lambda$ is needed. We check by listing all splits
# of nine rows into four and five.

# %%
rows = rng.normal(size=(9, 2))
K = gaussian(rows, rows, 1) - np.eye(9)
shift = K.sum(axis=1) / 7 - K.sum() / (2 * 8 * 7)
centred = (K - shift - shift[:, None]) * (1 - np.eye(9))

splits = np.array([np.isin(range(9), chosen) for chosen in combinations(range(9), 4)])
q = (4 * 3 * 5 * 4) / (9 * 8 * 7 * 6)
z = np.vecdot(splits @ centred, splits) / np.sqrt(2 * q * np.sum(centred**2))
assert np.allclose(centred.sum(axis=1), 0) and np.allclose([z.mean(), z.var()], [0, 1])

# %% [markdown]
# **Make the scores' tails alike.** A narrow kernel's $z$ is nearly normal, but a wide one's is skewed
# and would win too often by luck. We treat $1 + z\sqrt{2/\nu}$ as $\chi^2_\nu / \nu$, where $\nu$ is
# the kernel's effective number of dimensions, and take the cube root that makes it a nearly normal
# score $g$. The statistic is the soft maximum
#
# $$
# T = \log \sum_k \exp\left(\tfrac23\, g_k \lvert g_k \rvert\right),
# $$
#
# and each kernel's weight is its share of the sum. These approximations affect only the power,
# never the level. With one kernel, the library's replicates must be among our 126 splits' values.

# %%
nu = max(1, (9 - K.sum() / 8) ** 2 / np.sum(centred**2))  # (trace)² / ‖K̃‖²
root = np.cbrt(np.maximum(1 + z * np.sqrt(2 / nu), 1e-3))
g = (root - 1 + 2 / (9 * nu)) / np.sqrt(2 / (9 * nu))
possible = 2 / 3 * g * np.abs(g)

default = {"rng": rng, "progress": False}
fast = cb.kernel_test(rows[:4], rows[4:], kernels=[1], **default)
assert np.isclose(fast.statistic, possible[0])
assert np.isclose(fast.replicates[:, None], possible).any(axis=1).all()

# %% [markdown]
# Since any kernels are allowed, the default takes a varied set, none of which has units:
#
# - five Laplace kernels on robustly scaled columns, and three Gaussian kernels on ranks;
# - linear kernels on the columns' normal scores and on their squares, which see location and spread,
#   for all columns at once and for each alone;
# - the same along the principal axes, which see correlation;
# - linear kernels on each row's distance from the centre, and on the pooled density at each row.
#
# We chose these, and the factor $2/3$, on about fifty families of data that exclude the four
# main ones below.
#
# Here one column in twelve is in units a thousand times larger than the rest, and only that
# one is shifted. The test finds it, and the single columns' weights say which it is.

# %%
before, after = (pd.DataFrame(rng.normal(size=(k, 12))).add_prefix("gauge ") for k in (150, 90))
before["gauge 7"], after["gauge 7"] = before["gauge 7"] / 1000, (after["gauge 7"] + 1) / 1000

result = cb.kernel_test(before, after, **default)
weights = pd.Series(result.weights, result.kernels).filter(like="of column")
assert result.pvalue < 0.01 and weights.idxmax() == "location of column 'gauge 7'"
result

# %% [markdown]
# ## Level and power
#
# The study of level tries the default on 10 to 500 rows, 1 to 100 columns, unequal sizes, sorted rows,
# heavy ties and heavy tails. No rate is above 0.05 by more than Monte Carlo error. We also run two
# cases now: the one that broke the printed test, and one in which nearly all values are equal.

# %%
exact = level.query("method == 'permutation'")
assert at_least(0.05, exact["rate"], rate_error(0.05, exact["data_sets"]))
print(f"{len(exact)} cases, with rates from {exact['rate'].min():.3f} to {exact['rate'].max():.3f}")

assert agrees(rejections(300, 50, 50, 10, **default), 0.05, rate_error(0.05, 300))
tied = rejections(300, 25, 10, 1, lambda size: rng.poisson(0.05, size), **default)
assert at_least(0.05, tied, rate_error(0.05, 300))

# %% [markdown]
# For power we compare it with four rivals, each written from its definition.
#
# - The **split sample** test chooses a bandwidth on half the data, by the corrected score.
# - The **median heuristic** uses one Gaussian kernel, as wide as the median distance.
# - **MMD-FUSE** takes a soft maximum of 20 normalised MMDs, and permutes. It is the nearest relative
#   of our default.
# - **MMDAgg** runs 20 tests, and corrects for running so many.
#
# The test as printed has $\beta = \lambda = 1$. There are four families. *Blobs* is a grid of nine
# clusters, round in one sample and tilted in the other. *Variance* and *mean* change a normal law in
# ten dimensions. *Digits* sets scikit-learn's real handwritten digits against the same without 6
# and 8. Bars show exact 95% intervals.

# %%
power = pd.read_csv("../paper/results/kernel_power.csv")
kernel_power.figures(power)

rates = power.pivot_table("rate", "test", ["group", "family"], sort=False)
rates["main"].assign(
    average=rates["main"].mean(axis=1), further=rates["further"].mean(axis=1)
).round(2)

# %% [markdown]
# The default has the best average, on these four and on nine further families (the second figure).
# Those nine are new settings of the kinds of data that it was tuned on, so they flatter it a little.
# Its widest leads are on correlation and on mixed units, which its kernels are built to see. The
# softer MMD-FUSE has the temperature that its package documents; the other has the one that it
# computes.
#
# It does not win everywhere. The median heuristic is better at a plain shift in the mean, because it
# bets everything on the kernel that happens to be right. MMD-FUSE is better on the digits and on a
# change of shape. Every kernel added costs a little power where it is not needed, and ignoring
# units gives up the knowledge that all pixels share one. Those who know what to look for should
# pass their own `kernels`. The study also shuffles the pooled rows, and there every test holds its
# level.

# %%
lead = power.set_index(["group", "test", "family"]).sort_index()
for group, test in product(["main", "further"], rates.index.drop("default")):
    each = lead.loc[group, test]
    assert exceeds(each["default_lead"].sum(), 0, np.linalg.norm(each["lead_se"]))

for test, family in [("median heuristic", "mean"), ("MMD-FUSE", "digits")]:
    assert exceeds(0, *lead.loc[("main", test, family), ["default_lead", "lead_se"]])

shuffled = lead.loc["shuffled"]
assert at_least(0.05, shuffled["rate"], rate_error(0.05, shuffled["data_sets"]))

# %% [markdown]
# Last, we rerun a little of that study with new random numbers, on the real digits and on the change
# of variance. Every test's rate must agree with the table.

# %%
for family in ["digits", "variance"]:
    again = kernel_power.run(rng, "main", family, 60, 499).set_index("test")["rate"]
    stored = rates["main", family][again.index]
    assert agrees(again, stored, np.hypot(rate_error(stored, 60), rate_error(stored, 1000)))

# %% [markdown]
# ## What we could not check

# %% [markdown] claims=["stability: Appendix Q"] verdict="not checkable"
# The paper's proof of Proposition 2 is in Appendix Q.1, which we did not have.

# %% [markdown]
# ## What was and was not shown
#
# - **Proved:** the default's level, by symmetry. The identities behind the fast form were checked
#   symbolically for three pairs, and the standardisation by listing every split of nine rows.
# - **Simulated:** Proposition 2, for one law and three fixed kernels; the failure when $\lambda$ is
#   tiny; and every comparison of power. Other families may rank the tests otherwise.
# - **Not shown:** the case of a number of kernels that grows with $n$. The default is our variant,
#   and is no part of Proposition 2.
#
# Next: [the same softmax, over models instead of kernels](11_stacked_risk.ipynb).
