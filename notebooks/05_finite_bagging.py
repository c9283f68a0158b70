# %% [markdown]
# # How many bags are enough?
#
# So far we have averaged over every possible bag. In practice we draw $D$ bags at random, and each
# costs a solve. Algorithm 1 of Roy Chowdhury and Lam ("the bagging paper") does this once for the
# data and once for each of $B$ resamples, so it takes $D(B+1)$ solves. How large must $D$ be?
#
# The paper proves that it is enough for $D$ to outgrow $n$, and uses $D = n^{1.1}$. We verify that
# first. Then we go beyond the paper, and prove that far fewer bags are safe: they widen the
# interval, and raise its coverage. Last, we map where the method stops working.

# %%
import sys
from fractions import Fraction
from itertools import combinations, product
from statistics import mean, pvariance

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import sympy as sp
from scipy import stats

import cheapboot as cb
from cheapboot.experiments import linear_theory
from cheapboot.experiments.checks import (
    agrees,
    at_least,
    exceeds,
    mean_error,
    notebook_rng,
    rate_error,
)
from cheapboot.experiments.style import plot_histogram, use_style

sys.path.append("..")
from paper.studies import coverage_map, few_bags

use_style()
rng = notebook_rng(5)

# %% [markdown]
# ## Two sources of noise
#
# As in [notebook 03](03_hajek_projection.ipynb), $H_k$ is the optimum of a bag of $k$ rows, and
# $W_k$ is its mean. Write $Z$ for the average of $D$ random bags, and $\bar Z$ for the average of
# all of them. So $\bar Z$ is $U$ if bags are drawn without replacement, and $V$ if with. Everything
# here holds for both.
#
# Given the data, the $D$ optima are independent, with mean $\bar Z$ and some variance $v$. So
#
# $$
# \operatorname{Var} Z
# = \underbrace{\operatorname{Var} \bar Z}_{\text{sampling}}
# + \underbrace{E\,v / D}_{\text{bagging}} .
# $$
#
# The first part comes from having only $n$ rows, and the second from having only $D$ bags. We check
# the split on problem (15), by listing every data set of three coin tosses and every choice of
# $D = 2$ bags.


# %% claims=["bagging: Lemma 1"] evidence="exact" verdict="holds"
def optimum(bag):
    average = Fraction(sum(bag), len(bag))
    return 3 * average - abs(Fraction(1, 20) + 2 * average)


for all_bags in (lambda data: combinations(data, 2), lambda data: product(data, repeat=2)):
    optima = [[optimum(bag) for bag in all_bags(data)] for data in product([-1, 1], repeat=3)]
    total = pvariance([mean(two) for each in optima for two in product(each, repeat=2)])
    sampling, bagging = pvariance(map(mean, optima)), mean(map(pvariance, optima)) / 2
    assert total == sampling + bagging
    print(f"{total} = {sampling} + {bagging}")

# %% [markdown]
# As $n$ grows, the sampling variance is close to $\sigma_n^2 = k^2 \operatorname{Var} g_k / n$. And
# $v$ tends to $\operatorname{Var} H_k$, by Lemma A of [notebook 04](04_bootstrap_normality.ipynb).
# One number will therefore govern this whole notebook, the ratio of bagging noise to sampling
# noise:
#
# $$
# \rho_n = \frac{\operatorname{Var} H_k / D}{\sigma_n^2} = \kappa\,\frac{n}{kD},
# \qquad \kappa = \frac{\operatorname{Var} H_k}{k \operatorname{Var} g_k} .
# $$
#
# For problem (15), $\kappa$ is between 1 and 1.3. So the two noises are about equal at $D = n/k$,
# when each row is used once on average.
#
# ## The claim
#
# **Lemma 1** (which the paper takes from Lam and Qian). If $D/n \to \infty$, then
# $\sqrt n\,(Z - \bar Z) \to 0$ in probability.
#
# **Theorem 5.** Fix $k$ and $B$, and let $D/n \to \infty$. Under Assumptions 2 and 3, the interval
#
# $$
# Z \pm t_{B,\,1-\alpha/2}\,S, \qquad S^2 = \frac1B \sum_{b=1}^B (Z^{*b} - Z)^2 ,
# $$
#
# covers $W_k$ with a probability that tends to $1 - \alpha$. Here $Z^{*b}$ is the average of $D$
# fresh bags from resample $b$.
#
# ## Why it is true
#
# The envelope (E) bounds $|H_k|$ by the bag's mean of the worst cost $m$, and each row of a bag has
# the population's law. So $E\,v \le E\,m^2$, and
#
# $$
# E\big[n\,(Z - \bar Z)^2\big] \le \frac nD\,E\,m^2 \to 0 .
# $$
#
# That is Lemma 1. Theorem 5 needs the same for each resample, a step that the paper does not write
# out. But the rows of a resample's bags also have the population's law, so the very same bound
# holds for $Z^{*b} - \bar Z^{*b}$. All $B + 1$ numbers in the interval are therefore within
# $o_p(\sigma_n)$ of their fully bagged versions, and Corollary 4 finishes the proof.
#
# To measure bagging noise without knowing $\bar Z$, we bag the same rows twice and halve the
# squared difference. The black curves use $E\,v = \operatorname{Var} H_k - \operatorname{Var} U$,
# with $\sigma_n^2$ for the last term.


# %%
def interval(data, value=few_bags.linear_value, **options):
    return cb.bagging_interval(data, value, vectorized=True, rng=rng, progress=False, **options)


def bagging_noise(n, n_bags, resample):
    """One unbiased estimate of n times the bagging variance, with k = 10."""
    data = rng.normal(size=n)
    rows = rng.choice(data, n) if resample else data
    one, two = (interval(rows, subsample_size=10, n_bags=n_bags, n_resamples=1) for _ in range(2))
    return n * (one.estimate - two.estimate) ** 2 / 2


# %% claims=["bagging: Lemma 1"] evidence="simulated" verdict="holds"
sizes, sampling = np.array([100, 300, 900]), linear_theory.sampling_variance(10)
rules = {"$D = n/k$": sizes // 10, "$D = n^{1.1}$": (sizes**1.1).astype(int)}

fig, ax = plt.subplots(figsize=(6.4, 4))
for (rule, counts), resample in product(rules.items(), [False, True]):
    cases = list(zip(sizes, counts, strict=True))
    noise = np.array([[bagging_noise(*case, resample) for case in cases] for _ in range(400)])
    predicted = (sizes * linear_theory.bag_variance(10) - sampling) / counts
    label = f"{rule}, on {'a resample' if resample else 'the data'}"
    ax.errorbar(
        sizes * 1.04**resample, noise.mean(0), 1.96 * mean_error(noise), fmt="o", label=label
    )
    ax.loglog(sizes, predicted, "k", linewidth=1)
    assert agrees(noise.mean(0), predicted, predicted * np.std(noise / predicted) / np.sqrt(400))
ax.axhline(sampling, color="black", linestyle="--", linewidth=1, label="sampling variance")
ax.set(xlabel="rows, $n$", ylabel=r"$n\,\times$ bagging variance, with 95% bars")
ax.set_xticks(sizes, sizes)
ax.set_xticks([], minor=True)
ax.set_title("The paper's $D$ makes bagging noise small, and it falls slowly")
ax.legend(loc="center right")
plt.show()

# %% [markdown]
# With the paper's rule, $\rho_n = \kappa\,n^{-0.1}/k$. It does tend to zero, but $n$ must grow a
# thousandfold to halve it. The noise is small because of the factor $1/k$, which the paper's
# condition does not see. We shall make use of that factor below.
#
# First, Theorem 5 itself: 3,000 data sets of 1,000 rows for each kind of bag, with $k = 10$ and
# $B = 2$.


# %% claims=["bagging: Theorem 5"] evidence="simulated" verdict="holds"
def repeat(times, n, *value, **options):
    """Algorithm 1 on fresh normal data sets: a table with a row for each."""
    runs = [interval(rng.normal(size=n), *value, **options) for _ in range(times)]
    fields = ["estimate", "standard_error", "low", "high"]
    return pd.DataFrame([{name: getattr(x, name) for name in fields} | x.settings for x in runs])


def covers(runs, truth):
    return np.mean((runs.low <= truth) & (truth <= runs.high))


w_10 = linear_theory.expected_value(10)
as_printed = {"subsample_size": 10, "n_bags": int(1000**1.1)}
runs = {r: repeat(3000, 1000, n_resamples=2, replace=r, **as_printed) for r in (False, True)}
for replace, each in runs.items():
    assert agrees(covers(each, w_10), 0.95, rate_error(0.95, 3000))
    print(f"replace={replace}: coverage {covers(each, w_10):.3f}")

# %% [markdown] erratum="bagging: Theorem 5"
# ### The level of the lower bound that follows Theorem 5
#
# **Printed.** The display after Theorem 5 says that the lower end of Algorithm 1's interval lies
# below $W_k$, and so below $Z^*$, with a probability that tends to $1 - \alpha$.
#
# **Correction.** The limit is $1 - \alpha/2$. The interval is two-sided, and its misses fall
# equally on each side. The slip is on the safe side, and the theorem itself stands. For a lower
# bound at level $1 - \alpha$, use $t_{B,\,1-\alpha}$, which is what `alternative="greater"` does.

# %% claims=["bagging: Theorem 5"] evidence="simulated" verdict="holds"
pooled = pd.concat(runs)
below = np.mean(pooled.low <= w_10)
assert agrees(below, 0.975, rate_error(0.975, 6000))
assert exceeds(below, 0.95, rate_error(0.95, 6000))
print(f"the lower end of the 95% interval is below W_k in a share {below:.3f} of the runs")

# %% [markdown]
# ## Beyond the paper: few bags are conservative
#
# What if bagging noise does not vanish? It makes $Z$ less accurate. But it also enters each
# replicate, and it enters $Z^{*b} - Z$ *twice*, once from each end. So $S$ should grow by more than
# the error does. That is no proof, because the noise of $Z$ is in both the error and $S$, and they
# are now dependent.
#
# Let $\lambda_n = \rho_n / (1 + \rho_n)$ be bagging's share of the variance, and $T = (Z - W_k)/S$.
#
# **Proposition (few bags).** Fix $k$ and $B \ge 1$, and let Assumptions 2 and 3 hold. Draw all bags
# independently, with or without replacement, and let $D \to \infty$ with $n$, *at any rate*.
#
# 1. If $\lambda_n \to \lambda \in [0, 1]$, then, with $N, \varepsilon, G_1, \dots, G_B$ independent
#    standard normals,
#
#    $$
#    T \Rightarrow T_\lambda = \frac{\sqrt{1-\lambda}\,N + \sqrt\lambda\,\varepsilon}
#    {\sqrt{\frac1B \sum_{b=1}^B \big(G_b - \sqrt\lambda\,\varepsilon\big)^2}} .
#    $$
#
# 2. For every $t > 0$, $P(|T_\lambda| \le t) \ge P(|t_B| \le t)$, with equality only at
#    $\lambda = 0$.
# 3. So, whether or not $\lambda_n$ converges,
#    $\liminf P(\text{the interval covers } W_k) \ge 1 - \alpha$. The same holds for a one-sided
#    bound at any level above one half.
#
# Theorem 5 is the case $\lambda = 0$.
#
# ### Proof of part 1: the joint limit
#
# Number the samples $b = 0, \dots, B$, where sample 0 is the data. Let $Z_b$ be the average of the
# $D$ bags drawn from sample $b$, and $\bar Z_b$ the average of all its bags. Split each error into
# its two parts,
#
# $$
# y_0 = \frac{\bar Z_0 - W_k}{\sigma_n}, \qquad
# y_b = \frac{\bar Z_b - \bar Z_0}{\sigma_n} \ \ (b \ge 1), \qquad
# e_b = \frac{Z_b - \bar Z_b}{\sqrt{\operatorname{Var} H_k / D}} \ \ (b \ge 0).
# $$
#
# We claim that these $2B + 2$ numbers tend to independent standard normals.
#
# *The sampling parts.* Theorem 2 and Corollary 4 verify Assumption 1 for $\bar Z$. So the vector
# $y$ tends to $B + 1$ independent standard normals, by Step 2 of [notebook
# 01](01_cheap_bootstrap_t_limit.ipynb).
#
# *The bagging parts.* Let $\mathcal F$ stand for the data and all the resamples. Given
# $\mathcal F$, the $e_b$ are independent, and each is a centred mean of $D$ independent optima. Let
# $v_b$ be the variance of one such optimum, and $\mu_b$ its third absolute central moment. Lemma A,
# for $H_k$, $H_k^2$ and $|H_k|^3$, shows that $v_b \to \operatorname{Var} H_k$ in probability and
# that $\mu_b$ is bounded in probability. Also
# $\operatorname{Var} H_k \ge k \operatorname{Var} g_k > 0$. By the Berry–Esseen theorem, the
# conditional law of $e_b$ is within $\mu_b\,v_b^{-3/2} D^{-1/2} \to 0$ of
# $N(0, v_b / \operatorname{Var} H_k)$. Hence, for every vector $s$,
# $E[e^{i s \cdot e} \mid \mathcal F] \to e^{-|s|^2/2}$ in probability.
#
# *Both together.* The vector $y$ is fixed by $\mathcal F$, and characteristic functions are
# bounded. So
#
# $$
# E\,e^{i r \cdot y + i s \cdot e}
# = E\Big[e^{i r \cdot y}\,E[e^{i s \cdot e} \mid \mathcal F]\Big]
# = e^{-|s|^2/2}\,E\,e^{i r \cdot y} + o(1) \to e^{-|r|^2/2 - |s|^2/2},
# $$
#
# which proves the claim. Now divide the top and bottom of $T$ by $\sigma_n \sqrt{1 + \rho_n}$:
#
# $$
# T = \frac{\sqrt{1-\lambda_n}\,y_0 + \sqrt{\lambda_n}\,e_0}
# {\sqrt{\frac1B \sum_{b=1}^B \big(\sqrt{1-\lambda_n}\,y_b + \sqrt{\lambda_n}\,e_b - \sqrt{\lambda_n}\,e_0\big)^2}} .
# $$
#
# Call the limits of $y_0$, $e_0$ and $\sqrt{1-\lambda_n}\,y_b + \sqrt{\lambda_n}\,e_b$ by the names
# $N$, $\varepsilon$ and $G_b$. They are independent standard normals, and the limiting denominator
# is almost surely positive. The continuous mapping theorem gives part 1.
#
# ### Proof of part 2: two roots
#
# Call the numerator $A$. Split the sum of squares into the mean of the $G_b$ and their spread about
# it:
#
# $$
# \sum_{b=1}^B \big(G_b - \sqrt\lambda\,\varepsilon\big)^2 = Y^2 + Q, \qquad
# Y = \sqrt B\,\big(\bar G - \sqrt\lambda\,\varepsilon\big), \qquad Q = \sum_{b=1}^B (G_b - \bar G)^2 .
# $$
#
# Here $Q$ is $\chi^2_{B-1}$ (zero if $B = 1$), and is independent of the pair $(A, Y)$. With
# $q = t^2/B$, the event $|T_\lambda| \le t$ is $A^2 - qY^2 \le qQ$. The pair is normal, with
# covariance matrix
#
# $$
# \Sigma = \begin{pmatrix} 1 & -\sqrt B\,\lambda \\ -\sqrt B\,\lambda & 1 + B\lambda \end{pmatrix}.
# $$
#
# Write $(A, Y)$ as $\Sigma^{1/2}$ times a standard normal pair, and rotate that pair to the
# principal axes of the form $A^2 - qY^2$. The form becomes a weighted sum of two independent
# squares. The weights are the eigenvalues of $\operatorname{diag}(1, -q)\,\Sigma$, which are the
# roots of
#
# $$
# p(w) = w^2 - \big(1 - q(1 + B\lambda)\big)\,w - q\,\big(1 + B\lambda(1 - \lambda)\big).
# $$
#
# We need this polynomial at just three points.

# %%
B, q, lam = sp.symbols("B q lambda", positive=True)
w = sp.Symbol("w")

# The rows give A and Y in terms of the independent normals N, ε and √B times the mean of G.
loadings = sp.Matrix([[sp.sqrt(1 - lam), sp.sqrt(lam), 0], [0, -sp.sqrt(B * lam), 1]])
covariance = loadings * loadings.T
p = (w * sp.eye(2) - sp.diag(1, -q) * covariance).det()

assert covariance == sp.Matrix([[1, -sp.sqrt(B) * lam], [-sp.sqrt(B) * lam, 1 + B * lam]])
assert sp.expand(p - (w**2 - (1 - q * (1 + B * lam)) * w - q * (1 + B * lam * (1 - lam)))) == 0
assert sp.expand(p.subs(w, 0) + q * (1 + B * lam * (1 - lam))) == 0
assert sp.expand(p.subs(w, 1) - q * B * lam**2) == 0
assert sp.expand(p.subs(w, -q) + q * B * lam * (q + 1 - lam)) == 0

# %% [markdown]
# The parabola $p$ opens upwards and $p(0) < 0$. So it has one positive root $w_1$ and one negative
# root $-w_2$, and it is negative just between them.
#
# - $p(1) = qB\lambda^2 \ge 0$. So 1 is not between the roots, and $w_1 \le 1$.
# - $p(-q) = -qB\lambda\,(q + 1 - \lambda) \le 0$. So $-q$ is between them or equal to one, and
#   $w_2 \ge q$.
#
# Let $X_1$ and $X_2$ be the rotated pair: standard normals, independent of each other and of $Q$.
# Then
#
# $$
# P(|T_\lambda| \le t) = P\big(w_1 X_1^2 \le w_2 X_2^2 + qQ\big)
# \ge P\big(X_1^2 \le q\,(X_2^2 + Q)\big) = P(|t_B| \le t).
# $$
#
# The inequality holds because the second event implies the first: its left side is no smaller, and
# its right side no larger. The last equality holds because $X_2^2 + Q$ is $\chi^2_B$ and
# $q = t^2/B$. If $\lambda > 0$, then $w_1 < 1$, and the first event is larger by a set of positive
# probability.
#
# ### Proof of part 3
#
# Take a subsequence of $n$ along which the coverage tends to its lower limit. As $[0, 1]$ is
# compact, $\lambda_n$ converges along a further subsequence. The law of $T_\lambda$ has no atoms,
# so by part 1 the coverage tends there to $P(|T_\lambda| \le t_{B,\,1-\alpha/2})$. By part 2 this
# is at least $1 - \alpha$. Finally, changing the sign of all the normals changes the sign of
# $T_\lambda$. So $P(T_\lambda \le t) = \frac12 + \frac12 P(|T_\lambda| \le t)$ for $t > 0$, and the
# one-sided claim follows in the same way. ∎
#
# ### The price is width
#
# The same split gives the mean width. $Y^2 + Q$ is a $\chi^2_B$ variable times $1 + B\lambda\beta$,
# where $\beta$ is an independent beta variable with mean $1/B$. So bagging noise multiplies the
# limit's mean width by
#
# $$
# \sqrt{1 + \rho}\;E\sqrt{1 + B\lambda\beta}
# = \sqrt{1 + \rho}\;{}_2F_1\big(-\tfrac12, \tfrac12; \tfrac B2; -B\lambda\big) \le \sqrt{1 + 2\rho},
# $$
#
# where the bound is Jensen's. The study `few_bags` evaluates this, and the coverage from the two
# roots. We test both against direct draws of $T_\lambda$, which use none of the algebra above.


# %%
def limit_law(rho, b, size=100_000):
    """Draws of the error and of S, in units of the sampling error."""
    n, e, *g = rng.normal(size=(b + 2, size))
    replicates = np.sqrt(1 + rho) * np.array(g) - np.sqrt(rho) * e
    return n + np.sqrt(rho) * e, np.sqrt(np.mean(replicates**2, axis=0))


limits = {}
for b, rho in product([1, 5, 10], [0.1, 1, 10]):
    error, spread = limit_law(rho, b)
    level, widening = few_bags.limit_coverage(rho, b), few_bags.limit_widening(rho, b)
    drawn = np.abs(error / spread) <= stats.t.ppf(0.975, b)
    relative = spread * np.sqrt(b) / stats.chi.mean(b)
    assert agrees(drawn.mean(), level, rate_error(level, len(drawn))) and level > 0.95
    assert agrees(relative.mean(), widening, mean_error(relative))
    assert widening**2 <= 1 + 2 * rho + 1e-12  # an equality at B = 1
    limits[b, rho] = {"coverage": level, "widening": widening}
print(pd.DataFrame(limits).T.rename_axis(["B", "ρ"]).unstack().to_string(float_format="%.4f"))

# %% [markdown]
# ### The limit, simulated
#
# Now the real procedure, with $n = 2000$, $k = 10$, $B = 5$ and only $D = 60$ bags. Most rows are
# never used, and bagging noise is about four times the sampling variance.

# %%
sparse = repeat(4000, 2000, subsample_size=10, n_bags=60, n_resamples=5)
pivots, rho = (sparse.estimate - w_10) / sparse.standard_error, few_bags.noise_ratio(2000, 10, 60)

edges = np.linspace(-4, 4, 33)
ends = np.linspace(0.01, 4, 100)
inside = np.array(
    [few_bags.limit_coverage(rho, 5, level) for level in 2 * stats.t.cdf(ends, 5) - 1]
)
grid, density = np.r_[-ends[::-1], ends], np.gradient(inside, ends) / 2

fig, ax = plt.subplots()
plot_histogram(ax, pivots, edges)
ax.plot(grid, np.r_[density[::-1], density], "k", label=r"the limit, $T_\lambda$")
ax.plot(grid, stats.t.pdf(grid, 5), "k:", label="Student's $t_5$")
ax.set(
    xlabel="$T$", ylabel="density", title="With few bags, $T$ has lighter tails than Student's law"
)
ax.legend()
plt.show()

for nominal in (0.5, 0.8, 0.95):
    found = np.mean(np.abs(pivots) <= stats.t.ppf((1 + nominal) / 2, 5))
    predicted = few_bags.limit_coverage(rho, 5, nominal)
    assert agrees(found, predicted, rate_error(predicted, 4000))
    assert exceeds(found, nominal, rate_error(nominal, 4000))

# %% [markdown]
# The limit even has two humps. When $\varepsilon$ is large, it sets both the error and $S$, which
# pulls $T$ towards $\pm 1$ and out of the tails.
#
# ## What follows in practice
#
# Since $\rho_n = \kappa n / kD$, the number of bags should scale with $n/k$, and not with $n$. The
# study `few_bags` ran problem (15) at three sizes, with $D$ from $n/2k$ up to $n^{1.1}$.

# %%
study = pd.read_csv("../paper/results/few_bags.csv")
few_bags.against_noise(study)
plt.show()

limit = study.query("part == 'limit'")
small_bags = limit.query("n / k == 200")
error = rate_error(small_bags.predicted_coverage, small_bags.replications)
assert agrees(small_bags.coverage, small_bags.predicted_coverage, error)
assert agrees(small_bags.width, small_bags.predicted_width, small_bags.width_se)
assert at_least(limit.coverage, 0.95, rate_error(0.95, limit.replications))

# %% [markdown]
# At $n/k = 200$ the limit law is right to within Monte Carlo error. At $n/k = 20$ coverage runs up
# to a point below it, because the proposition fixes $k$ and these bags are no longer tiny. Here is
# the bargain at one of the paper's own bag sizes, $k = 500$, with $n = 10{,}000$ and $B = 10$.

# %%
bargain = limit.query("k == 500").set_index("rule")
columns = {"solves": "solves", "paper_solves_ratio": "times fewer", "width_over_paper": "width"}
columns |= {"coverage": "coverage", "coverage_low": "from", "coverage_high": "to"}
shown = bargain[list(columns)].rename(columns=columns).astype({"times fewer": int})
assert bargain.paper_solves_ratio["default"] > 300 and bargain.width_over_paper["default"] < 1.3
print(shown.to_string(float_format="%.3f"))

# %% [markdown]
# The default takes 880 solves in place of 276,298, for an interval about a quarter wider. (The last
# row is so costly that it has fewer than 300 replications, against 4,000.)
#
# ## Where the method stops working
#
# Every result so far fixes $k$ while $n$ grows. But we want a large $k$, so that $W_k$ is near
# $Z^*$. How small may $n/k$ be? The study `coverage_map` holds $k = 100$ and varies $n$. Besides
# problem (15), it runs eleven relatives in which [two decisions nearly
# tie](12_where_the_papers_meet.ipynb).

# %% claims=["bagging: Theorem 5"] evidence="simulated" verdict="holds"
chart = pd.read_csv("../paper/results/coverage_map.csv")
coverage_map.against_ratio(chart)
plt.show()

ours = chart.query(f"rule == 'n^1.1' and {coverage_map.PAPERS_PROBLEM}")
ours = ours.set_index(["event", "replace", "ratio"]).coverage.sort_index()
worst = coverage_map.worst_cases(chart).set_index(["rule", "replace", "ratio"]).coverage
error = rate_error(0.95, chart.replications.min())
assert agrees(ours["covers W_k", :, 50], 0.95, error)
assert exceeds(0.95, ours["covers W_k", :, 2], error)
assert exceeds(0.95, worst["n^1.1", :, 20], error)
assert at_least(worst["default", :, 20], 0.95, error)

# %% [markdown]
# With the paper's $D$, problem (15) is covered about as promised once $n/k$ reaches 10 or 20. At
# $n/k = 2$ it is not, and the worst near tie falls below 80% when bags are drawn without
# replacement. That is no fault in Theorem 5, which says nothing of this regime. Even at $n/k = 20$
# the worst case is near 91%.
#
# Few bags close that last gap, since their noise is conservative. They cannot rescue a small $n/k$.
#
# A second trap lies at the other end of the map. The interval is for $W_k$, and $W_k \le Z^*$. So
# its lower end is a bound on $Z^*$, but its upper end is not. With more data the interval closes in
# on $W_k$, and leaves $Z^*$ out.

# %%
coverage_map.each_end(chart)
plt.show()

assert at_least(ours["low <= Z*"], 0.975, rate_error(0.975, chart.replications.min()))
assert exceeds(0.25, ours["high >= Z*", :, 50], rate_error(0.25, chart.replications.min()))

# %% [markdown]
# For bounds on $Z^*$ itself, see [notebook 13](13_comparing_bounds.ipynb).
#
# ## The library's defaults
#
# The map sets the bag size of `bagging_interval`: $k = n/20$, the largest that was safe in every
# case. The proposition sets the number of bags:
#
# $$
# D = c\,\frac nk, \qquad c = \frac{\sqrt n}{8}, \text{ kept between 1 and 4}.
# $$
#
# From about a thousand rows on, $c = 4$ and $\rho \approx 0.3$, which is enough to offset the worst
# near tie. Small samples are skewed as well, and need a wider margin, so $c$ falls to 1. The form
# of this rule comes from the proposition. Its constants come from simulation, and carry no
# guarantee.
#
# The study tries the rule on five problems: (15), a near tie, CVaR, the newsvendor, and the mean of
# a lognormal.

# %%
few_bags.against_size(study)
plt.show()

defaults = study.query("part == 'defaults' and rule == 'default'")
assert (defaults.query("n >= 50").coverage_low > 0.95).all()
print(f"lowest coverage with the default D: {defaults.coverage.min():.3f}")
widths = defaults.width_over_paper
print(f"width over that with the paper's D: {widths.min():.2f} to {widths.max():.2f}")

# %% [markdown]
# From 50 rows on, the default covers at least 95% in every case, which the paper's $D$ does not.
# The one shortfall is the lognormal mean with 25 rows. If your samples are well behaved, a larger
# `n_bags` buys back the width.
#
# Those results are stored, so we also run today's library with nothing set, on the near tie.

# %%
for n in (100, 1000):
    by_default = repeat(3000, n, few_bags.near_tie_value)
    k, solves = by_default.subsample_size[0], by_default.solves[0]
    found = covers(by_default, -np.sqrt(2 / np.pi / k))
    assert at_least(found, 0.95, rate_error(0.95, 3000))
    print(f"n = {n}: k = {k}, {solves} solves, coverage {found:.3f}")

# %% [markdown]
# ## Breaking it
#
# The proposition lets $D$ grow as slowly as we like, but it must grow. With a handful of bags,
# their average need not be normal. Let a row cost 1 with probability 0.02, and otherwise nothing,
# and take $k = 1$, $D = 2$ and $B = 10$. With probability about $0.98^{22} = 0.64$, none of the 22
# bags meets a cost. The interval is then the single point 0, however many rows we have.

# %%
options = {"subsample_size": 1, "n_bags": 2, "n_resamples": 10}
rare = [interval(rng.random(2000) < 0.02, np.mean, **options) for _ in range(1000)]
empty = np.mean([run.high == 0 for run in rare])
assert agrees(empty, 0.98**22, rate_error(0.98**22, 1000))
print(f"the interval is the point 0 in a share {empty:.3f} of the runs")

# %% [markdown]
# The default guards against this, since with $D \ge n/k$ the bags of each sample hold at least $n$
# rows in all.
#
# ## What was and was not shown
#
# - **Proved:** Lemma 1, on the data and on resamples, and Theorem 5. Beyond the paper: the limit
#   law for any $D \to \infty$, and that it is conservative. All of these fix $k$ and $B$.
# - **Checked exactly or symbolically:** the split of the variance, and the algebra of the two
#   roots.
# - **Simulated:** the limit law, the solves saved, the map, and the defaults. The map covers twelve
#   problems of one family, with normal data, and a problem outside it may be worse.
# - **Not shown:** any guarantee at a finite $n$, or for a $k$ that grows with $n$.
#
# Next: [the paper's own experiments](06_coverage_experiments.ipynb). For the reason behind the map,
# see [where the papers meet](12_where_the_papers_meet.ipynb).
