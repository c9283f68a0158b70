# %% [markdown]
# # A bagged optimum is nearly a sample mean
#
# Bagging solves a problem on many small sets of rows, the *bags*, and averages the optima. The bags
# overlap, so the optima are dependent, and each is a minimum, so it is not linear in its rows. Why
# should such an average be normal, and what is its variance?
#
# The answer is Hájek's: up to a remainder that we can bound exactly, the average is a plain mean
# of $n$ independent terms, one for each row. This notebook follows Section 3.2 of Roy Chowdhury
# and Lam ("the bagging paper") as far as Theorem 2, which is the first half of what
# [the cheap bootstrap](01_cheap_bootstrap_t_limit.ipynb) needs.

# %%
from fractions import Fraction
from itertools import combinations, product
from math import comb, prod
from statistics import mean

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import sympy as sp
from scipy import special, stats

import cheapboot as cb
from cheapboot.experiments import linear_theory
from cheapboot.experiments.checks import agrees, exceeds, mean_error, notebook_rng, rate_error
from cheapboot.experiments.style import plot_histogram, use_style

use_style()
rng = notebook_rng(3)

# %% [markdown]
# ## Two ways to use every bag
#
# A decision $x$ costs $h(x, \xi)$ in scenario $\xi$, and we have $n$ independent scenarios. A bag
# of $k$ of them has the optimum
#
# $$
# H_k(\xi_1, \dots, \xi_k) = \min_x \frac1k \sum_{i=1}^k h(x, \xi_i),
# $$
#
# and our target is its mean, $W_k = E H_k$, which lies [at or below the true
# optimum](02_saa_bias.ipynb). Suppose that we could afford every bag. The *U-statistic* $U$
# averages $H_k$ over the $\binom nk$ bags drawn without replacement. The *V-statistic* $V$ averages
# it over the $n^k$ bags drawn with replacement.
#
# Our example is the paper's problem (15): $h = -0.05x + (3 - 2x)\xi$, with $-1 \le x \le 1$. The
# cost is linear in $x$, so one of the two ends is optimal. With four rows we can list every bag,
# in exact fractions.


# %%
def optimum(bag):
    return min(mean(-x * Fraction(1, 20) + (3 - 2 * x) * xi for xi in bag) for x in (-1, 1))


def u_statistic(kernel, rows, k):
    return sum(map(kernel, combinations(rows, k))) / comb(len(rows), k)


def v_statistic(kernel, rows, k):
    return sum(map(kernel, product(rows, repeat=k))) / len(rows) ** k


rows = [-2, -1, 1, 3]
u, v = u_statistic(optimum, rows, 3), v_statistic(optimum, rows, 3)
print(f"U = {u} = {float(u):.4f}, V = {v} = {float(v):.4f}")

# %% [markdown]
# The library draws its bags at random. With enough of them it should find these two numbers.


# %%
def optima(bags, axis):
    return linear_theory.bag_value(bags.mean(axis))


for replace, statistic in [(False, u_statistic), (True, v_statistic)]:
    exact, square = statistic(optimum, rows, 3), statistic(lambda b: optimum(b) ** 2, rows, 3)
    options = {"subsample_size": 3, "n_bags": 20_000, "replace": replace, "progress": False}
    found = cb.bagging_interval(rows, optima, vectorized=True, rng=rng, **options)
    assert agrees(found.estimate, exact, np.sqrt(float(square - exact**2) / 20_000))

# %% [markdown]
# A bag drawn without replacement is itself $k$ independent scenarios, so $E U = W_k$ exactly. A bag
# drawn with replacement may hold a row twice, which makes it easier to overfit. To see the bias,
# let $\xi$ be $-1$ or $1$ with equal chances, and average over every possible data set.

# %%
w = v_statistic(optimum, [-1, 1], 2)  # two independent draws from the population
data_sets = list(product([-1, 1], repeat=4))
mean_u = mean(u_statistic(optimum, data, 2) for data in data_sets)
mean_v = mean(v_statistic(optimum, data, 2) for data in data_sets)
assert mean_u == w > mean_v
print(f"W_2 = {w}, E U = {mean_u}, E V = {mean_v}")

# %% [markdown]
# ## The claim
#
# **Assumption 2.** The worst cost $m(\xi) = \sup_x |h(x, \xi)|$ has a finite third moment.
#
# **Assumption 3.** Let $g_k(\xi)$ be the mean of $H_k$ when one row of the bag is fixed at $\xi$.
# Then $0 < \operatorname{Var} g_k(\xi) < \infty$.
#
# **Theorem 2** (which the paper takes from Lam and Qian). Fix $k$. Under these assumptions, as
# $n \to \infty$, both $\sqrt n\,(U - W_k)$ and $\sqrt n\,(V - W_k)$ tend in law to
# $N(0,\ k^2 \operatorname{Var} g_k)$.
#
# We shall use Assumption 2 in one way only. Whatever the decision, no row costs more than $m$, so
#
# $$
# |H_k(\xi_1, \dots, \xi_k)| \le \frac1k \sum_{i=1}^k m(\xi_i). \tag{E}
# $$
#
# This *envelope* holds even when the bag repeats a row. It gives $H_k$, and so $g_k$, three finite
# moments. Problem (15) has $m = \max(|\xi - 0.05|, |5\xi + 0.05|)$, which has moments of every
# order.
#
# ## Why it is true
#
# **Step 1: split the optimum into effects.** As in an analysis of variance, write $H_k$ as a grand
# mean, plus an effect for each row, plus an interaction for each pair, and so on. The first two are
#
# $$
# \begin{aligned}
# f_1(\xi_1) &= g_k(\xi_1) - W_k, \\
# f_2(\xi_1, \xi_2) &= E[H_k \mid \xi_1, \xi_2] - f_1(\xi_1) - f_1(\xi_2) - W_k .
# \end{aligned}
# $$
#
# Each effect is what is left of a conditional mean when all lower effects are taken out. So
# averaging an effect over any one of its rows gives zero. Now take two effects on different sets of
# rows. Some row belongs to only one of them; average their product over that row, and it vanishes.
# *Effects on different sets of rows are uncorrelated.* This is Hoeffding's decomposition.
#
# **Step 2: average over bags.** A given set of $j$ rows lies in a fraction
# $\binom kj / \binom nj$ of the bags. So, writing $\delta_j = \operatorname{Var} f_j$,
#
# $$
# U - W_k = \sum_{j=1}^k \frac{\binom kj}{\binom nj} \sum_{|S| = j} f_j(\xi_S),
# \qquad
# \operatorname{Var} U = \sum_{j=1}^k \frac{\binom kj^2}{\binom nj}\, \delta_j .
# $$
#
# **Step 3: keep the first term.** The *Hájek projection* is
#
# $$
# \dot U = W_k + \frac kn \sum_{i=1}^n \big(g_k(\xi_i) - W_k\big).
# $$
#
# It is a mean of independent terms with variance $k^2 \operatorname{Var} g_k / n$, so the ordinary
# central limit theorem applies to it. The remainder holds the terms with $j \ge 2$, for which
# $\binom kj / \binom nj \le \binom k2 / \binom n2$. The case $n = k$ of Step 2 says that
# $\sum_j \binom kj \delta_j = \operatorname{Var} H_k$. Hence
#
# $$
# E\,(U - \dot U)^2 \le \frac{k(k-1)}{n(n-1)} \operatorname{Var} H_k . \tag{R}
# $$
#
# The remainder is of size $1/n$, and the projection's error of size $1/\sqrt n$. That settles $U$.
#
# **Step 4: repeats are rare.** A bag drawn with replacement repeats a row with probability
# $\pi \le k(k-1)/2n$, and is otherwise a bag drawn without. So $V = (1 - \pi) U + \pi V'$, where
# $V'$ is the mean over bags with repeats. By (E), neither $|U|$ nor $|V'|$ exceeds the sample mean
# $\bar m$ of $m$. Therefore
#
# $$
# |U - V| \le \frac{k(k-1)}{n}\, \bar m , \tag{D}
# $$
#
# for every data set. So $\sqrt n\,(U - V) \to 0$, which settles $V$. The whole proof has used only
# two moments of $m$. The third is kept for [the bootstrap](04_bootstrap_normality.ipynb).
#
# ## The algebra, exactly
#
# We check Steps 1 to 3 with $k = 3$ and $n = 5$. Let a row be 1 with probability $p$, and otherwise
# 0. A symmetric function of a bag then depends only on how many ones it holds. We leave $p$ and the
# four possible values as symbols, so the check covers every such law and every such problem.

# %%
polynomials, p, *values = sp.ring("p, H0, H1, H2, H3", sp.QQ)


def kernel(bag):
    return values[sum(bag)]


def expect(function, size):
    """The mean of a function of `size` independent rows."""
    outcomes = product([0, 1], repeat=size)
    return sum(prod(p if xi else 1 - p for xi in rows) * function(rows) for rows in outcomes)


def effect(rows):
    """f_j: the conditional mean given these j rows, less every lower effect."""
    lower = sum(effect(part) for j in range(len(rows)) for part in combinations(rows, j))
    return expect(lambda rest: kernel(rows + rest), 3 - len(rows)) - lower


# %% [markdown]
# With no rows given, `effect(())` is $W_k$. Each `==` below compares two polynomials in five
# symbols: the decomposition on every data set, the orthogonality of the remainder, and the
# variance.


# %% claims=["bagging: Theorem 2"] evidence="symbolic" verdict="holds"
def term(data, j):
    return comb(3, j) * u_statistic(effect, data, j)


def remainder(data):
    return u_statistic(kernel, data, 3) - effect(()) - term(data, 1)


assert all(remainder(data) == term(data, 2) + term(data, 3) for data in product([0, 1], repeat=5))
assert expect(lambda data: remainder(data) * term(data, 1), 5) == 0

delta = {j: expect(lambda rows: effect(rows) ** 2, j) for j in (1, 2, 3)}
variance = expect(lambda data: (u_statistic(kernel, data, 3) - effect(())) ** 2, 5)
assert variance == sum(comb(3, j) ** 2 * delta[j] / comb(5, j) for j in delta)
assert (
    expect(lambda bag: (kernel(bag) - effect(())) ** 2, 3) == 3 * (delta[1] + delta[2]) + delta[3]
)
sp.factor(delta[3].as_expr())

# %% [markdown]
# The output is $\delta_3$. It holds the third difference of the four values, so it vanishes when
# the optimum is linear or quadratic in the rows, as an interaction of three rows should.
#
# ## The projection for problem (15)
#
# Now let $\xi$ be standard normal. A bag with mean $\bar\xi$ has the optimum
# $3\bar\xi - |0.05 + 2\bar\xi|$, so everything rests on the mean of a folded normal,
#
# $$
# F(\mu, s) = E\,|\mu + sN| = 2s\,\varphi(\mu/s) + \mu\,\big(2\Phi(\mu/s) - 1\big).
# $$

# %%
z, mu, theta, xi = sp.symbols("z mu theta xi", real=True)
s, r = sp.symbols("s r", positive=True)


def phi(z):
    return sp.exp(-(z**2) / 2) / sp.sqrt(2 * sp.pi)


def folded(mu, s):
    return 2 * s * phi(mu / s) + mu * sp.erf(mu / s / sp.sqrt(2))


primitive = sp.integrate(sp.expand((mu + s * z) * phi(z)), z)
both_sides = primitive.subs(z, sp.oo) + primitive.subs(z, -sp.oo) - 2 * primitive.subs(z, -mu / s)
assert sp.simplify(both_sides - folded(mu, s)) == 0

# %% [markdown]
# Fix one row at $\xi$. The bag's mean is then normal about $\xi/k$, with variance $(k-1)/k^2$, so
#
# $$
# W_k = -F\Big(0.05, \frac{2}{\sqrt k}\Big), \qquad
# g_k(\xi) = \frac{3\xi}{k} - F\Big(0.05 + \frac{2\xi}{k}, \frac{2\sqrt{k-1}}{k}\Big).
# $$
#
# We compare this with brute force: fix a row, draw the other $k - 1$, and average the optima.

# %%
k, grid, fixed = 10, np.linspace(-3, 3, 61), np.linspace(-3, 3, 7)
g = sp.lambdify(xi, 3 * xi / k - folded(0.05 + 2 * xi / k, 2 * sp.sqrt(k - 1) / k), "scipy")
brute = linear_theory.bag_value((fixed + rng.normal(size=(5000, 7, k - 1)).sum(axis=2)) / k)

fig, ax = plt.subplots()
ax.plot(grid, g(grid), "k", label="closed form")
ax.errorbar(fixed, brute.mean(0), 1.96 * mean_error(brute), fmt="o", label="simulated, 95% bars")
ax.set(xlabel=r"the fixed row, $\xi$", ylabel=r"$g_{10}(\xi)$")
ax.set_title("One row moves the bag's expected optimum smoothly")
ax.legend()
plt.show()

assert agrees(brute.mean(0), g(fixed), mean_error(brute))
assert np.allclose(linear_theory.projection(k, grid), g(grid))

# %% [markdown]
# The optimum has a kink, but the other nine rows have averaged it away.
#
# The variance of $g_k$ has a closed form too. Two bags that share exactly one row are independent
# given that row, so their covariance *is* $\operatorname{Var} g_k$. Write a bag's optimum as
# $(3N - 2|\theta + N|)/\sqrt k$, with $N = \sqrt k\,\bar\xi$ and $\theta = 0.025\sqrt k$. The two
# bags' $N$ and $N'$ have correlation $r = 1/k$. Stein's lemma gives
# $\operatorname{Cov}(N, |\theta + N'|) = r\,(2\Phi(\theta) - 1)$, so all that we still need is
#
# $$
# \begin{aligned}
# M(r) = E\,|\theta + N|\,|\theta + N'|
# ={}& (\theta^2 + r)\big(1 - 8\,T(\theta, b)\big)
#   + 4\theta\,\varphi(\theta)\big(2\Phi(\theta b) - 1\big) \\
#  &+ \frac2\pi \sqrt{1 - r^2}\, e^{-\theta^2/(1+r)} .
# \end{aligned}
# $$
#
# Here $b = \sqrt{(1-r)/(1+r)}$, and Owen's function is
# $T(\theta, b) = \int_0^b \varphi(\theta)\,\varphi(\theta z)/(1+z^2)\,dz$.
#
# To prove this formula, differentiate in $r$. For a normal pair, that is the same as
# differentiating both factors under the expectation (Price's theorem). Done once, it turns each
# absolute value into a sign, so $M'(1) = 1$. Done twice, it turns each into twice a point mass, so
# $M''$ is four times the pair's density at $(-\theta, -\theta)$. With $M(1) = \theta^2 + 1$, these
# facts fix $M$. Sympy confirms all three.

# %% claims=["bagging: Assumption 3"] evidence="symbolic" verdict="holds"
b = sp.sqrt(1 - r) / sp.sqrt(1 + r)
owen = sp.Integral(phi(theta) * phi(theta * z) / (1 + z**2), (z, 0, b))
tail = 2 / sp.pi * sp.sqrt(1 - r) * sp.sqrt(1 + r) * sp.exp(-(theta**2) / (1 + r))
moment = (theta**2 + r) * (1 - 8 * owen) + 4 * theta * phi(theta) * sp.erf(theta * b / sp.sqrt(2))
moment += tail

assert sp.simplify(moment.diff(r) - (1 - 8 * owen)) == 0
assert sp.simplify((1 - 8 * owen).diff(r) - tail / (1 - r**2)) == 0
assert moment.subs(r, 1).doit() == theta**2 + 1

# %% [markdown]
# So two bags with correlation $r$ have covariance $c(r)/k$, where
#
# $$
# c(r) = 9r - 12r\,\big(2\Phi(\theta) - 1\big) + 4\big(M(r) - M(0)\big).
# $$
#
# One shared row gives $k^2 \operatorname{Var} g_k = k\,c(1/k)$, and $k$ shared rows give
# $k \operatorname{Var} H_k = c(1)$. The library finds the first by quadrature and the second by
# another formula, so each checks the other.

# %%
owens_t = sp.Symbol("T")
moment_at = sp.lambdify([theta, r, owens_t], moment.subs(owen, owens_t), "scipy")


def c(r, k):
    theta = 0.025 * np.sqrt(k)
    shared, apart = (
        moment_at(theta, x, special.owens_t(theta, np.sqrt((1 - x) / (1 + x)))) for x in (r, 0)
    )
    return 9 * r - 12 * r * special.erf(theta / np.sqrt(2)) + 4 * (shared - apart)


ks = np.array([2, 10, 50, 500, 5000])
table = pd.DataFrame({"k² Var g": ks * c(1 / ks, ks), "k Var H": c(1, ks)}, pd.Index(ks, name="k"))
table["κ"] = table["k Var H"] / table["k² Var g"]
assert np.allclose(table["k² Var g"], [linear_theory.sampling_variance(k) for k in ks])
assert np.allclose(table["k Var H"], ks * linear_theory.bag_variance(ks))
assert (table["k² Var g"] > 1).all() and table["κ"].between(1, 1.3).all()
print(table.to_string(float_format="%.4f"))

# %% [markdown]
# Assumption 3 holds, with room to spare. The last column,
# $\kappa = \operatorname{Var} H_k / (k \operatorname{Var} g_k)$, compares a bag's whole variance
# with the part that its rows explain singly. It is 1 for a mean and never less. It will set
# [the number of bags that we need](05_finite_bagging.ipynb).
#
# ## The limit, simulated
#
# With $k = 2$ we can afford every bag. For 3,000 data sets of 300 rows we compute $U$, $V$ and the
# projection $\dot U$, and standardise them by the closed forms. Nothing is fitted.


# %%
def every_pair(data):
    """U and V for k = 2. The diagonal holds the bags that repeat a row."""
    pairs, n = linear_theory.bag_value(np.add.outer(data / 2, data / 2)), len(data)
    return (pairs.sum() - pairs.trace()) / (n * (n - 1)), pairs.mean()


assert np.allclose(
    every_pair(np.array(rows)), [float(f(optimum, rows, 2)) for f in (u_statistic, v_statistic)]
)

n, target = 300, linear_theory.expected_value(2)
samples, scale = rng.normal(size=(3000, n)), np.sqrt(2 * c(1 / 2, 2) / n)
z_u, z_v = (np.array([every_pair(data) for data in samples]).T - target) / scale
z_projection = 2 * (linear_theory.projection(2, samples).mean(axis=1) - target) / scale


# %% claims=["bagging: Theorem 2"] evidence="simulated" verdict="holds"
fig, axes = plt.subplots(1, 2, figsize=(8, 3.2), sharey=True)
grid = np.linspace(-4, 4, 200)
for ax, name, draws in zip(axes, "UV", [z_u, z_v], strict=True):
    plot_histogram(ax, draws, np.linspace(-4, 4, 25))
    ax.plot(grid, stats.norm.pdf(grid), "k", label="standard normal")
    ax.set_xlabel(rf"$\sqrt{{n}}\,({name} - W_2)$ over its limiting deviation")
axes[0].set(ylabel="density", ylim=(0, 0.58))
axes[0].legend(loc="upper left")
fig.suptitle("Both statistics are normal, with the same variance", size="medium")
plt.show()

levels = np.array([0.25, 0.5, 0.8, 0.95, 0.99])
for draws in (z_u, z_v):
    inside = np.mean(np.abs(draws)[:, None] <= stats.norm.ppf((1 + levels) / 2), axis=0)
    assert agrees(inside, levels, rate_error(levels, len(draws)))

# %% [markdown]
# The simulation also shows *why*. For $k = 2$ the remainder's mean square is exactly
# $\delta_2 / \binom n2$, with $\delta_2 = \operatorname{Var} H_2 - 2 \operatorname{Var} g_2$.

# %%
left_over = z_u - z_projection
predicted = (c(1, 2) / 2 - c(1 / 2, 2)) / comb(n, 2) / scale**2
assert agrees(np.mean(left_over**2), predicted, mean_error(left_over**2))
assert agrees(np.mean(left_over * z_projection), 0, mean_error(left_over * z_projection))
print(f"remainder over projection, in variance: {np.mean(left_over**2):.5f}; exact {predicted:.5f}")

# %% [markdown]
# The projection carries all but a few parts in ten thousand of the variance.
#
# ## Breaking it
#
# Assumption 3 fails when no single row says anything about the optimum. That can happen in an
# ordinary problem. Bet $x \in [-1, 1]$ on a fair coin $\xi = \pm 1$, at a cost $h = x\xi$, and take
# $k = 2$. A bag earns 1 if its two tosses agree, and nothing otherwise:
#
# $$
# H_2 = -\tfrac12 |\xi_1 + \xi_2| = -\tfrac12 (1 + \xi_1 \xi_2).
# $$
#
# Knowing one toss is no help, so $g_2 = W_2 = -1/2$ and the projection is a constant. What is left
# is the remainder. In terms of the sum $\Sigma$ of all $n$ tosses,
#
# $$
# (n - 1)(U - W_2) = \tfrac12 \big(1 - \Sigma^2 / n\big) \Rightarrow \tfrac12 \big(1 - \chi_1^2\big).
# $$


# %% claims=["bagging: Assumption 3"] evidence="exact" verdict="holds"
def bet(bag):
    return min(Fraction(x * sum(bag), len(bag)) for x in (-1, 1))


assert all(mean(bet((toss, other)) for other in (-1, 1)) == Fraction(-1, 2) for toss in (-1, 1))
for tosses in product([-1, 1], repeat=6):
    error = u_statistic(bet, tosses, 2) + Fraction(1, 2)
    assert 5 * error == (1 - Fraction(sum(tosses) ** 2, 6)) / 2

# %% [markdown]
# The limit (11) is now the true but empty statement that $\sqrt n\,(U - W_2) \to 0$. On its proper
# scale, $1/n$, the error is not normal however large $n$ is. Here it is with a million tosses.

# %% claims=["bagging: Assumption 3"] evidence="simulated" verdict="holds"
sums = 2 * rng.binomial(10**6, 0.5, size=4000) - 10**6
draws = (1 - sums**2 / 10**6) / np.sqrt(2)  # scaled to variance 1
edges = np.linspace(-4, 0, 17) + 1 / np.sqrt(2)
limit = np.diff(stats.chi2.sf(1 - np.sqrt(2) * edges, df=1)) / np.diff(edges)

fig, ax = plt.subplots()
plot_histogram(ax, draws, edges)
ax.stairs(limit, edges, color="k", label=r"$(1 - \chi_1^2) / \sqrt{2}$")
ax.plot(grid, stats.norm.pdf(grid), "k:", label="standard normal")
ax.set(xlabel="$U - W_2$ over its standard deviation", ylabel="density")
ax.set_title("Without Assumption 3, the limit is not normal")
ax.legend()
plt.show()

above, chance = np.mean(draws > 0), stats.chi2.cdf(1, df=1)
assert agrees(above, chance, rate_error(chance, 4000))
assert exceeds(above, 0.5, rate_error(0.5, 4000))

# %% [markdown]
# Exact degeneracy takes a perfect tie. But a problem can be close to it, and then $n$ must be large
# before the projection outweighs the remainder. We shall meet such problems in
# [the coverage map](05_finite_bagging.ipynb).
#
# ## What was and was not shown
#
# - **Proved:** Theorem 2, for fixed $k$, with the explicit bounds (R) and (D).
# - **Checked symbolically:** the decomposition and the variance formula for $k = 3$, $n = 5$ and
#   two-valued rows; the closed forms of problem (15), for every $k$.
# - **Computed exactly:** $U$ and $V$ on four rows, the bias of $V$, and a degenerate problem.
# - **Simulated:** the normal limit and the size of the remainder, for $k = 2$ and one law.
# - **Not shown:** anything about a $k$ that grows with $n$. Then (D) need not be small, and $U$ and
#   $V$ can differ, as [notebook 12](12_where_the_papers_meet.ipynb) shows.
#
# Next: [the same argument, inside the bootstrap](04_bootstrap_normality.ipynb).
