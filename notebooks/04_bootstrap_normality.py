# %% [markdown]
# # The bootstrap copies a bagged optimum's error
#
# [The last notebook](03_hajek_projection.ipynb) showed that the fully bagged optimum is normal
# about its target $W_k$. [The cheap bootstrap](01_cheap_bootstrap_t_limit.ipynb) needs one more
# fact: that bagging a *resample* gives a number which is normal about the estimate, on the same
# scale. Is it so?
#
# It is, and the proof is the last one again, with the data standing in for the population. This
# notebook covers Theorem 3 and Corollary 4 of Roy Chowdhury and Lam ("the bagging paper"), and
# fills in the steps that the paper only sketches.

# %%
from fractions import Fraction
from itertools import combinations, product
from math import comb
from statistics import mean

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy import special, stats

import cheapboot as cb
from cheapboot.bagging.cheap import cheap_error
from cheapboot.experiments import linear_theory
from cheapboot.experiments.checks import agrees, exceeds, mean_error, notebook_rng, rate_error
from cheapboot.experiments.coverage import coverage_study
from cheapboot.experiments.style import plot_coverage, plot_histogram, reference_line, use_style

use_style()
rng = notebook_rng(4)

# %% [markdown]
# ## Resamples centre on V, not U
#
# Recall that $H_k$ is the optimum of a bag of $k$ rows, and that $U$ and $V$ average it over all
# bags drawn without and with replacement. A star marks the same thing computed on a resample, and
# $E^*$ and $P^*$ hold the data fixed.
#
# One might expect $U^*$ to average to $U$. But a resample is $n$ independent draws from the data.
# So any $k$ of its places are $k$ independent draws from the data, which is a bag drawn *with*
# replacement. Hence $E^* U^* = V$. We check this on problem (15) by listing all $4^4$ resamples of
# four rows.


# %% claims=["bagging: Theorem 3"] evidence="exact" verdict="holds"
def optimum(bag):
    average = Fraction(sum(bag), len(bag))
    return 3 * average - abs(Fraction(1, 20) + 2 * average)


def u_and_v(rows, k):
    return mean(map(optimum, combinations(rows, k))), mean(map(optimum, product(rows, repeat=k)))


rows = [-2, -1, 1, 3]
u, v = u_and_v(rows, 2)
u_stars, v_stars = zip(*(u_and_v(again, 2) for again in product(rows, repeat=4)), strict=True)
assert mean(u_stars) == v != u and mean(v_stars) < v
print(f"U = {u}, V = {v}, E* U* = {mean(u_stars)}, E* V* = {mean(v_stars)}")

# %% [markdown]
# $V^*$ sits lower still, because it meets repeated rows twice over. The library's replicates should
# have this same mean, and the variance of the listed $U^*$ plus the little that 200 random bags
# add.


# %%
def optima(bags, axis):
    return linear_theory.bag_value(bags.mean(axis))


options = {"subsample_size": 2, "n_bags": 200, "n_resamples": 2000, "progress": False}
replicates = cb.bagging_interval(rows, optima, vectorized=True, rng=rng, **options).replicates
between = mean((each - v) ** 2 for each in u_stars)
within = mean((optimum(bag) - v) ** 2 for bag in product(rows, repeat=2)) - between

squares = (replicates - float(v)) ** 2
assert agrees(replicates.mean(), v, mean_error(replicates))
assert agrees(squares.mean(), between + within / 200, mean_error(squares))

# %% [markdown]
# ## The claim
#
# We keep the assumptions of the last notebook. **Assumption 2** gives the worst cost $m(\xi)$ a
# third moment. **Assumption 3** says that $g_k$, the expected optimum given one row, is not
# constant.
#
# **Theorem 3.** Fix $k$. There is a scale $\sigma^*$, computed from the data, such that for every
# $x$
#
# $$
# P^*\Big(\frac{U^* - V}{\sigma^*} \le x\Big) \to \Phi(x)
# \qquad\text{and}\qquad
# \frac{n\,\sigma^{*2}}{k^2 \operatorname{Var} g_k} \to 1,
# $$
#
# both in probability.
#
# **Corollary 4.** The first limit also holds for $U^* - U$ and for $V^* - V$. So the cheap
# bootstrap intervals (10) round $U$ and round $V$ cover $W_k$ with a probability that tends to
# $1 - \alpha$.
#
# ## Why it is true
#
# Given the data, $U^*$ is an ordinary U-statistic whose population is the data and whose target is
# $V$. So it has a Hájek projection,
#
# $$
# \dot U^* = V + \frac kn \sum_{i=1}^n \big(g_k^*(\xi_i^*) - V\big),
# \qquad g_k^*(\xi) = E^*[H_k \mid \xi_1^* = \xi],
# $$
#
# and we take $\sigma^*$ to be its standard deviation:
# $\sigma^{*2} = k^2 \operatorname{Var}^* g_k^* / n$.
#
# We cannot simply quote Theorem 2, because this population changes with $n$. We need bounds that
# hold at each $n$, and a reason why the moments in those bounds settle down. Here is the reason.
#
# **Lemma A (averages over bags).** Let $f$ be a symmetric function of $j$ rows with
# $|f| \le \frac1j \sum_i e(\xi_i)$, where $E\,e < \infty$. Average $f$ over all bags of $j$ rows,
# drawn with or without replacement, from the data or from a resample. Then the average tends in
# probability to $E f(\xi_1, \dots, \xi_j)$. With replacement, $f$ need not be symmetric.
#
# *Proof.* First let $f$ be bounded. Draw two bags independently from the sample, and trace their
# $2j$ rows back to the data. Any two are the same row with probability at most $2/n$, so all are
# different with a probability that tends to 1, and then they are independent scenarios. So the
# average's first two moments tend to $E f$ and $(E f)^2$, and Chebyshev's inequality applies. In
# general, clip $f$ at $\pm L$. That changes it by at most $\frac1j \sum_i (e(\xi_i) - L)_+$. Each
# row of a bag has the population's law, so the mean change is at most $E(e - L)_+$. This does not
# depend on $n$, and vanishes as $L$ grows. ∎
#
# The envelope (E) of the last notebook, $|H_k| \le \frac1k \sum_i m(\xi_i)$, lets us apply the
# lemma to $H_k$, $H_k^2$ and $|H_k|^3$, with $e = m$, $m^2$ and $m^3$.
#
# **Step 1: the scale.** $E^* g_k^{*2}$ is the average, over bags of $2k - 1$ rows, of the product
# of two optima that share one row. By the lemma (with $e = 2m^2$) it tends to $E g_k^2$, and $V$
# tends to $W_k$. So $\operatorname{Var}^* g_k^* \to \operatorname{Var} g_k$, which is the second
# limit.
#
# **Step 2: the remainder.** The bound (R) of the last notebook holds for any population. With
# Chebyshev's inequality it gives the paper's (13), and a rate:
#
# $$
# P^*\big(|U^* - \dot U^*| > \delta\,\sigma^*\big)
# \le \frac{k - 1}{\delta^2 (n - 1)} \cdot \frac{\operatorname{Var}^* H_k}{k \operatorname{Var}^* g_k^*}
# \to 0 .
# $$
#
# **Step 3: the projection.** It is a mean of $n$ independent terms, so the Berry–Esseen theorem
# gives the paper's (14), with a universal constant $C < 1/2$:
#
# $$
# \sup_x \Big| P^*\Big(\frac{\dot U^* - V}{\sigma^*} \le x\Big) - \Phi(x) \Big|
# \le \frac{C f}{\sqrt n},
# \qquad f = \frac{E^* |g_k^* - V|^3}{(\operatorname{Var}^* g_k^*)^{3/2}} .
# $$
#
# The numerator of $f$ is at most $8 E^* |H_k|^3$, which converges by the lemma. This is where the
# third moment is spent. The denominator stays away from zero by Step 1 and Assumption 3. The
# conditional Slutsky theorem now joins Steps 2 and 3, and Theorem 3 is proved.
#
# **Step 4: move the centre.** The bound (D) of the last notebook holds for any data set, so
#
# $$
# |U - V| \le \frac{k(k-1)}n\,\bar m, \qquad |U^* - V^*| \le \frac{k(k-1)}n\,\bar m^*,
# \qquad E^* \bar m^* = \bar m .
# $$
#
# Both differences are of size $1/n$, and $\sigma^*$ is of size $1/\sqrt n$. So the wrong centre of
# the first section does no harm, and Corollary 4 follows.
#
# ## Each step, measured
#
# Take problem (15) with $k = 2$. All the optima then fit in an $n \times n$ table. Its row means
# are $g_2^*$, and a resample that holds row $i$ just $w_i$ times has $V^* = w^\top H w / n^2$.


# %%
class Pairs:
    """Everything about bags of two from one data set."""

    def __init__(self, data):
        self.n, self.h = len(data), linear_theory.bag_value(np.add.outer(data / 2, data / 2))
        self.u, self.v = self.bagged(np.ones(self.n))
        self.g = self.h.mean(axis=1) - self.v
        self.sigma = 2 * self.g.std() / np.sqrt(self.n)

    def bagged(self, counts):
        total, n = np.sum(counts @ self.h * counts, axis=-1), self.n
        return (total - counts @ self.h.diagonal()) / (n * (n - 1)), total / n**2

    def resample(self, size):
        """U*, V* and the projection of U*, for `size` resamples."""
        counts = rng.multinomial(self.n, np.full(self.n, 1 / self.n), size).astype(float)
        return *self.bagged(counts), self.v + 2 * counts @ self.g / self.n


listed = [float(each) for each in u_and_v([-2, -2, 1, 3], 2)]
assert np.allclose(Pairs(np.array(rows)).bagged(np.array([2, 0, 1, 1])), listed)

# %% [markdown]
# The left side of (14) falls below 0.01, which a simulation would need millions of resamples to
# resolve. We compute it instead. Round $g_2^*$ to a fine grid; the law of a sum of $n$ draws is
# then an $n$-fold convolution, which is a power of a Fourier transform.


# %%
def distance_from_normal(g, size=2**16):
    """The left side of (14), for g rounded to a hundredth of its standard deviation."""
    steps, n = np.round(100 * g / g.std()).astype(int), len(g)
    one = np.bincount(steps % size, minlength=size) / n
    total = np.fft.fftshift(np.fft.irfft(np.fft.rfft(one) ** n))
    x = (np.arange(size) - size // 2 + 0.5 - steps.sum()) / (steps.std() * np.sqrt(n))
    return np.abs(total.cumsum() - stats.norm.cdf(x)).max()


def lyapunov(g):
    """f of (14)."""
    return np.mean(np.abs(g) ** 3) / np.mean(g**2) ** 1.5


# %% [markdown]
# For each of four sample sizes we draw 30 data sets, and measure each step of the proof on each.
# For $k = 2$ the remainder's mean square is known exactly, so we keep that beside its simulated
# value.


# %%
def measure(pairs):
    n, sigma = pairs.n, pairs.sigma
    u_star, v_star, projection = pairs.resample(100)
    return {
        "scale": n * sigma**2 / linear_theory.sampling_variance(2) - 1,
        "remainder": np.mean((u_star - projection) ** 2) / sigma**2,
        "exact remainder": (pairs.h.var() - 2 * pairs.g.var()) / comb(n, 2) / sigma**2,
        "large remainder": np.mean(np.abs(u_star - projection) > 0.1 * sigma),
        "distance": distance_from_normal(pairs.g),
        "bound": lyapunov(pairs.g) / 2 / np.sqrt(n),
        "centre": np.sqrt(n) * (pairs.u - pairs.v),
        "starred centre": np.sqrt(n) * np.mean(u_star - v_star),
    }


SIZES, DATA_SETS = np.array([20, 80, 320, 1280]), 30
found = pd.concat(
    {n: pd.DataFrame([measure(Pairs(rng.normal(size=n))) for _ in range(DATA_SETS)]) for n in SIZES}
)
found["scale error"] = found["scale"].abs()
means, errors = found.groupby(level=0).mean(), found.groupby(level=0).sem()

# %%
panels = {
    "scale error": r"Step 1: $|n\sigma^{*2} / k^2 \mathrm{Var}\,g_k - 1|$",
    "remainder": r"Step 2: $E^*(U^* - \dot U^*)^2 / \sigma^{*2}$",
    "distance": "Step 3: the left side of (14)",
    "centre": r"Step 4: $\sqrt{n}\,(U - V)$",
}
powers = {"scale error": -0.5, "remainder": -1, "distance": -0.5, "centre": -0.5}

fig, axes = plt.subplots(2, 2, figsize=(8, 5), sharex=True)
for ax, (name, title) in zip(axes.flat, panels.items(), strict=True):
    ax.errorbar(SIZES, means[name], 1.96 * errors[name], fmt="o")
    line = means[name].iloc[-1] * (SIZES / SIZES[-1]) ** powers[name]
    ax.loglog(SIZES, line, "k", label=f"slope {powers[name]:g}")
    ax.set_title(title)
axes[1, 0].plot(SIZES, means["bound"], "k--", label="Berry–Esseen bound")
for ax in axes.flat:
    ax.legend(loc="lower left")
fig.supxlabel("rows, $n$", size="medium")
fig.supylabel("mean over data sets, with 95% bars", size="medium")
plt.show()

# %% [markdown]
# Every error vanishes at the rate that the proof suggests. We test each slope between $n = 80$ and
# $n = 1280$. We also test that the remainder matches its exact value, and that the Berry–Esseen
# bound holds for every single data set.


# %% claims=["bagging: Theorem 3"] evidence="simulated" verdict="holds"
def slope(name):
    """The slope on logarithmic axes, and its standard error."""
    ends, relative = means[name][[80, 1280]], (errors[name] / means[name])[[80, 1280]]
    return np.log(ends[1280] / ends[80]) / np.log(16), np.hypot(*relative) / np.log(16)


for name, power in (powers | {"starred centre": -0.5}).items():
    estimate, error = slope(name)
    assert agrees(estimate, power, error) and exceeds(0, estimate, error)
    print(f"{name}: slope {estimate:.2f} ± {error:.2f}")

ratios = found["remainder"] / found["exact remainder"]
assert agrees(ratios.mean(), 1, mean_error(ratios))
assert agrees(means["scale"][1280], 0, errors["scale"][1280])
assert (found["distance"] < found["bound"]).all()

# %% [markdown] erratum="bagging: Theorem 3"
# ### Three slips in the proof of Theorem 3
#
# **Printed.** The sketch of the proof (a) takes $\sigma^*_{n,k}$ to be the conditional variance of
# the Hájek projection; (b) bounds, in (13), only the chance that the remainder is above $\delta$;
# and (c) describes $f$ in (14) as the ratio of the second and third moments of $g_k^*$.
#
# **Correction.** (a) $\sigma^*_{n,k}$ is the standard deviation; the variance would send the
# theorem's ratio of scales to 0. (b) Slutsky's theorem needs both tails, so (13) needs an absolute
# value. (c) $f$ is the third absolute central moment over the variance to the power $3/2$. A plain
# ratio depends on the unit of cost, and the left side of (14) does not, so no constant could serve.
# The theorem itself stands as printed.

# %% claims=["bagging: Theorem 3"] evidence="simulated" verdict="holds"
pairs = Pairs(rng.normal(size=1280))
as_variance = pairs.n * (pairs.sigma**2) ** 2 / linear_theory.sampling_variance(2)
assert as_variance < 0.02  # (a)

both_tails = means["large remainder"]
assert exceeds(both_tails[20], both_tails[1280], errors["large remainder"][20])  # (b)

for unit, power in [(1e6, 1), (1e-6, -1)]:  # (c), with the ratio taken either way up
    g = unit * pairs.g
    as_printed = (np.mean(g**2) / np.mean(np.abs(g) ** 3)) ** power
    assert 100 * as_printed < np.sqrt(pairs.n) * distance_from_normal(g) < lyapunov(g) / 2

# %% [markdown]
# ## The corollary, simulated
#
# Hold that last data set fixed, and resample it 2,000 times. Corollary 4 says that both kinds of
# replicate are standard normal about their own estimate, in units of $\sigma^*$.

# %% claims=["bagging: Corollary 4"] evidence="simulated" verdict="holds"
u_star, v_star, _ = pairs.resample(2000)
standardised = {"U": (u_star - pairs.u) / pairs.sigma, "V": (v_star - pairs.v) / pairs.sigma}
edges, grid = np.linspace(-4, 4, 21), np.linspace(-4, 4, 200)
levels = np.array([0.25, 0.5, 0.8, 0.95])

fig, axes = plt.subplots(1, 2, figsize=(8, 3.2), sharey=True)
for ax, (name, draws) in zip(axes, standardised.items(), strict=True):
    plot_histogram(ax, draws, edges, "resamples")
    ax.plot(grid, stats.norm.pdf(grid), "k", label="standard normal")
    ax.set_xlabel(rf"$({name}^* - {name}) / \sigma^*$")
    inside = np.mean(np.abs(draws)[:, None] <= stats.norm.ppf((1 + levels) / 2), axis=0)
    assert agrees(inside, levels, rate_error(levels, len(draws)))
axes[0].set(ylabel="density", ylim=(0, 0.58))
axes[0].legend(loc="upper left")
fig.suptitle("Given one data set, the replicates are normal about the estimate", size="medium")
plt.show()

# %% [markdown]
# Assumption 1 now holds in full, so the cheap bootstrap should work. Here are the intervals (10),
# with every bag used and only $B = 3$ resamples, on 2,000 fresh data sets of 300 rows.


# %% claims=["bagging: Corollary 4"] evidence="simulated" verdict="holds"
def intervals(rng):
    pairs, t = Pairs(rng.normal(size=300)), special.stdtrit(3, 0.975)
    u_star, v_star, _ = pairs.resample(3)
    both = {"U": (pairs.u, u_star), "V": (pairs.v, v_star)}
    return {
        name: z + np.array([-t, t]) * cheap_error(z, stars) for name, (z, stars) in both.items()
    }


covered = coverage_study(intervals, linear_theory.expected_value(2), n_replications=2000, rng=rng)
assert agrees(covered.coverage, 0.95, rate_error(0.95, 2000))
print(covered[["coverage", "coverage_low", "coverage_high"]].to_string(float_format="%.3f"))

# %% [markdown]
# ## Breaking it
#
# Keep the costs of problem (15), but let $\xi$ be Pareto: $P(\xi > x) = x^{-\gamma}$ for $x \ge 1$.
# Its moments are finite only below the order $\gamma$. Every row is positive, so $x = 1$ is optimal
# in every bag. Then $U$ and $V$ are both the sample mean less 0.05, for any $k$, and we can afford
# a large $n$. Assumption 2 holds at $\gamma = 5$, and fails at 2.5 and at 1.5.


# %%
def pareto_study(tail, n):
    def trial(rng):
        data = rng.random(n) ** (-1 / tail)
        return cb.cheap_bootstrap(data, optima, vectorized=True, rng=rng, progress=False)

    return coverage_study(trial, tail / (tail - 1) - 0.05, n_replications=1000, rng=rng)


TAILS, LENGTHS = [5, 2.5, 1.5], [30, 300, 3000]
studies = {(tail, n): pareto_study(tail, n) for tail in TAILS for n in LENGTHS}
heavy = pd.concat(studies).droplevel(2)

# %% claims=["bagging: Assumption 2"] evidence="simulated" verdict="holds"
fig, ax = plt.subplots()
for tail, moments in zip(TAILS, ["four moments", "two moments", "one moment"], strict=True):
    plot_coverage(ax, LENGTHS, heavy.xs(tail), label=rf"$\gamma = {tail}$: {moments}")
reference_line(ax, 0.95, "nominal")
ax.set(xscale="log", xlabel="rows, $n$", ylabel="coverage of $W_k$, with 95% bars", ylim=(0.55, 1))
ax.set_title("With infinite variance, coverage stays far below 95%")
ax.legend(ncols=2, loc="lower right")
plt.show()

assert agrees(heavy.coverage[5, 3000], 0.95, rate_error(0.95, 1000))
assert exceeds(0.95, heavy.coverage[1.5], rate_error(heavy.coverage[1.5], 1000))

# %% [markdown]
# With infinite variance the mean is carried by rare, huge rows. Most samples lack them, so the
# estimate is too low, and their resamples lack them too, so the interval is too short.
#
# With two moments but not three, coverage still creeps towards 95%. That is no accident. Our proof
# spent the third moment only on the *rate* in Step 3, and the bootstrap of a mean is known to need
# just a variance. Assumption 2 is sufficient, and a little more than necessary.
#
# ## Problems with unbounded decisions
#
# Read literally, Assumption 2 excludes two textbook problems. The CVaR cost $x + 10(\xi - x)_+$ and
# the newsvendor's cost $3x - 5\min(x, \xi)$ both grow without limit in $x$, so $m(\xi) = \infty$
# for every row. The paper does not claim these problems, so this is a limit of scope and not an
# error.
#
# The results cover them all the same, because our proofs use only the envelope (E), and any
# function may play the part of $m$ there. For CVaR, each cost is at least $\xi$, and $x = 0$ costs
# $10\,\xi_+$. For the newsvendor, each cost is at least $-2\xi$, and $x = 0$ costs nothing. So (E)
# holds with $m = 10|\xi|$ and with $m = 2\xi$. Both costs are piecewise linear with kinks at the
# rows, so we can check this by trying each row as the decision.

# %% claims=["bagging: Assumption 2"] evidence="simulated" verdict="holds"
bags = rng.normal(size=(1000, 12))
x, xi = bags[:, :, None], bags[:, None, :]
cvar = (x + 10 * np.maximum(xi - x, 0)).mean(axis=2).min(axis=1)
newsvendor = (3 * abs(x) - 5 * np.minimum(abs(x), abs(xi))).mean(axis=2).min(axis=1)

assert np.all(np.abs(cvar) <= 10 * np.abs(bags).mean(axis=1))
assert np.all(np.abs(newsvendor) <= 2 * np.abs(bags).mean(axis=1))

# %% [markdown]
# ## What was and was not shown
#
# - **Proved:** Theorem 3 and Corollary 4 for fixed $k$, from the envelope (E) and Assumption 3. We
#   quoted the Berry–Esseen theorem.
# - **Computed exactly:** $E^* U^* = V$ on four rows.
# - **Simulated:** the rate of each step, the normal limit and the coverage, for problem (15) with
#   $k = 2$; and failure under infinite variance.
# - **Not shown:** that two moments are enough, or anything for a $k$ that grows with $n$. The bound
#   on the remainder is small only when $n/k$ is large.
#
# So far we have used every bag, which nobody can afford. Next:
# [how many bags are enough](05_finite_bagging.ipynb).
