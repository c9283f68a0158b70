# %% [markdown]
# # How far apart are two laws?
#
# To say that the bootstrap works is to say that two laws are close: that of the replicates, and
# that of the statistic itself. The usual yardstick is the largest gap between their distribution
# functions. But it is unforgiving, for it puts a point mass at 0 as far as can be from one at
# 0.001, and the statistics that interest us here do have point masses.
#
# Austern and Syrgkanis, in *Asymptotics of the Bootstrap via Stability with Applications to
# Inference with Model Selection* ("the stability paper"), use a gentler one. This notebook computes
# it, and asks what a small distance buys. We worked from the paper's main text alone, so the
# examples and proofs in this notebook and the next two are ours.

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import sympy as sp
from scipy import stats

import cheapboot as cb
from cheapboot.experiments.checks import agrees, at_least, mean_error, notebook_rng
from cheapboot.experiments.style import use_style

use_style()
rng = notebook_rng(7)

# %% [markdown]
# ## The metric
#
# Let $\mathcal F$ hold every function $h$ whose first three derivatives lie between $-1$ and $1$.
# Two laws are close if no such function can tell them apart:
#
# $$
# d_{\mathcal F}(X, Y) = \sup_{h \in \mathcal F}\; E\,h(X) - E\,h(Y).
# $$
#
# Three derivatives are just what a Taylor expansion will need in
# [the next notebook](08_lindeberg_stability.ipynb). With only the first, this would be the
# Wasserstein distance $W_1$, so $d_{\mathcal F} \le W_1$. And $h(x) = \pm x$ is allowed, so
# $d_{\mathcal F} \ge |EX - EY|$. When one law lies wholly to the right of the other, quantile by
# quantile, the two bounds meet.
#
# ## Computing it
#
# Integrating by parts gives $E\,h(X) - E\,h(Y) = \int h'(t)\,\big(F_Y(t) - F_X(t)\big)\,dt$, which
# is linear in $h'$. Write $h'$ as a quadratic spline with knots $\delta$ apart and coefficients
# $c_j$. The three limits on the derivatives then follow from
#
# $$
# |c_j| \le 1, \qquad |c_{j+1} - c_j| \le \delta, \qquad |c_{j+1} - 2c_j + c_{j-1}| \le \delta^2 ,
# $$
#
# and the best spline is the solution of a linear program. Its value is a lower bound. (A spline's
# third derivative jumps, but blurring it slightly mends that at no cost in the limit.)
#
# For an upper bound, take any $h \in \mathcal F$ and let the $c_j$ be the values of $h'$ at the
# centres of the basis functions. They meet the constraints. At each point the spline is an average
# of values of $h'$, centred there and with variance $\delta^2/4$, so it is within $\delta^2/8$ of
# $h'$. Hence
#
# $$
# \text{LP} \le d_{\mathcal F} \le \text{LP} + \tfrac18 \delta^2\, W_1 .
# $$
#
# `smooth_distance` returns this bracket for two samples. We can test it on a point mass at 0
# against a fair coin on $\pm a$. For small $a$ the best $h$ is $x^2/2$. For $a \ge 3/2$, $h'$ must
# bend to level off at 1, and loses an area of $13/24$ on the way.

# %%
for a, exact in [(0.1, 0.1**2 / 2), (0.5, 0.5**2 / 2), (3, 3 - 13 / 24)]:
    low, high = cb.smooth_distance([0], [-a, a])
    assert low - 1e-7 <= exact <= high
    print(f"a = {a:3}: d_F in [{low:.4f}, {high:.4f}], exactly {exact:.4f}")

# %% [markdown]
# Here $W_1 = a$, twenty times too large in the first line, so it is no stand-in. Notice also that
# $d_{\mathcal F}$ is not free of scale. It suits a statistic whose spread is about 1.
#
# ## The noise floor
#
# We shall know most laws only through samples, and two samples of the same law are not at distance
# zero. Their means alone differ: for $m$ standard normal points each, by $2/\sqrt{\pi m}$ on
# average. A measured distance says something only when it stands clear of this floor.

# %%
POINTS = np.array([100, 1000, 10_000])
floors = np.array(
    [[cb.smooth_distance(*rng.normal(size=(2, m))).low for m in POINTS] for _ in range(100)]
)

fig, ax = plt.subplots()
ax.errorbar(POINTS, floors.mean(0), 1.96 * mean_error(floors), fmt="o", label="$d_F$, 95% bars")
ax.plot(POINTS, 2 / np.sqrt(np.pi * POINTS), "k", label="the gap between the means alone")
ax.set(xscale="log", yscale="log", xlabel="points in each sample, $m$", ylabel="mean distance")
ax.set_title("Two samples of one law are about $1.4/\\sqrt{m}$ apart")
ax.legend()
plt.show()

scaled = floors * np.sqrt(POINTS)
assert at_least(scaled.mean(0), 2 / np.sqrt(np.pi), mean_error(scaled))
assert agrees(scaled[:, 0].mean(), scaled[:, 2].mean(), mean_error(scaled[:, 0] - scaled[:, 2]))

# %% [markdown]
# ## The claim
#
# Intervals and p-values are about probabilities of sets, and an indicator is not in $\mathcal F$.
# The way across is to give up a little room. Write $A_w$ for the points within $w$ of a set $A$.
#
# **Proposition 1.** For every Borel set $A$ and every $\epsilon > 0$,
#
# $$
# P(X \in A_{6\epsilon}) \ge P(Y \in A) - \frac{d_{\mathcal F}(X, Y)}{\epsilon^3} .
# $$
#
# The same holds for $X - EX$ and $Y - EY$, with $2 d_{\mathcal F}$ in place of $d_{\mathcal F}$.
# The paper allows everything to be conditional on an event, which changes nothing below.
#
# ## Why it is true, for moderate ε
#
# Suppose that $s$ is 1 on $A$, is 0 outside $A_w$, lies between these elsewhere, and has three
# derivatives no larger than $K$. Then $s/K$ is in $\mathcal F$, and
#
# $$
# P(X \in A_w) \ge E\,s(X) \ge E\,s(Y) - K d_{\mathcal F} \ge P(Y \in A) - K d_{\mathcal F} .
# $$
#
# All we need is a smooth step of width $w$. Put one at each edge of $A$, and let $s$ stay at 1
# across any gap in $A$ that is narrower than $2w$.
#
# The best step is the highest that a function in $\mathcal F$ can climb within $w$, from rest to
# rest. Think of a lift with limits on its speed, acceleration and jerk. It takes jerk $+1$ for a
# time $t$ and $-1$ for a time $t$, cruises for a time $c$, and then brakes in the same way. Each
# change of jerk adds a cubic that starts at that moment.

# %%
x, t, c, w = sp.symbols("x t c w", positive=True)
knots = [0, t, 2 * t, 2 * t + c, 3 * t + c, 4 * t + c]
cubics = [
    jump * (x - knot) ** 3 / 6 for jump, knot in zip([1, -2, 1, -1, 2, -1], knots, strict=True)
]
pieces = [sp.expand(sum(cubics[: j + 1])) for j in range(6)]  # piece j starts at knot j


def at_knots(order):
    return [sp.expand(p.diff(x, order).subs(x, k)) for p, k in zip(pieces, knots, strict=True)]


# %% [markdown]
# The second derivative is linear between knots and keeps its sign there. So every derivative takes
# its extremes at the knots, and listing them bounds it everywhere.

# %% claims=["stability: Proposition 1"] evidence="symbolic" verdict="holds as corrected"
assert at_knots(3) == [1, -1, 0, -1, 1, 0]
assert at_knots(2) == [0, t, 0, 0, -t, 0]
assert at_knots(1) == [0, t**2 / 2, t**2, t**2, t**2 / 2, 0]

height = pieces[-1]  # the last piece is constant
assert height.subs({t: w / 4, c: 0}) == w**3 / 32
assert height.subs({t: 1, c: w - 4}) == w - 2

# %% [markdown]
# The step is in $\mathcal F$ as long as $t \le 1$. Up to a width of 4 it needs no cruise, and beyond
# that it cruises at full speed. Dividing by its height gives
#
# $$
# K(w) = \begin{cases} 32 / w^3, & w \le 4, \\ 1 / (w - 2), & w \ge 4. \end{cases}
# $$
#
# For the centred form, shift $h$ by $EX$. What is left is a shift of $Y$ by $EX - EY$, which costs
# at most $d_{\mathcal F}$ again, hence the factor 2.
#
# The printed bound follows wherever $K(6\epsilon) \le 1/\epsilon^3$. For small $\epsilon$ this holds
# with a factor of $216/32$ to spare. But a wide step is limited by its slope, so $K$ falls only as
# $1/w$, and the curves cross where $\epsilon^3 = 6\epsilon - 2$.


# %%
def cost(width):
    """K(w)."""
    return 32 / width**3 if width <= 4 else 1 / (width - 2)


crossing = float(max(sp.real_roots(x**3 - 6 * x + 2)))
epsilons = np.geomspace(0.3, 8, 200)
costs = np.array([cost(6 * epsilon) for epsilon in epsilons])

fig, ax = plt.subplots()
ax.loglog(epsilons, epsilons**-3, label="printed, $1/\\epsilon^3$")
ax.loglog(epsilons, costs, "k", label="from the step, $K(6\\epsilon)$")
ax.axvspan(crossing, 8, color="C3", alpha=0.12, label="the printed factor is the smaller")
ax.set(xlabel="$\\epsilon$", ylabel="factor on $d_F$", xlim=(0.3, 8))
ax.set_xticks([0.5, 1, 2, 4, 8], ["0.5", "1", "2", "4", "8"])
ax.minorticks_off()
ax.set_title(f"The step proves Proposition 1 up to $\\epsilon = {crossing:.2f}$")
ax.legend()
plt.show()

assert np.array_equal(costs <= epsilons**-3, epsilons <= crossing)

# %% [markdown] erratum="stability: Proposition 1"
# ### Proposition 1 needs an upper limit on ε
#
# **Printed.** $P(X \in A_{6\epsilon}) \ge P(Y \in A) - d_{\mathcal F}(X, Y)/\epsilon^3$ for every
# $\epsilon > 0$, and likewise for the centred variables with $2 d_{\mathcal F}$.
#
# **Correction.** Both fail for large $\epsilon$. With $X = 19$, $Y = 0$, $A = \{0\}$ and
# $\epsilon = 3$, the first reads $0 \ge 1 - 19/27$. With $X = \pm 31$ and $\epsilon = 5$, the second
# fails too. Both hold for $\epsilon \le 2.26$. For every width $w$,
# $P(X \in A_w) \ge P(Y \in A) - K(w)\, d_{\mathcal F}(X, Y)$, where $K(w)$ is $32/w^3$ up to $w = 4$
# and $1/(w - 2)$ beyond. The paper's uses of the proposition let $\epsilon \to 0$, and are unharmed.

# %% claims=["stability: Proposition 1"] evidence="exact" verdict="fails as printed"
for points, epsilon, factor in [([19], 3, 1), ([-31, 31], 5, 2)]:
    inside = np.mean(np.abs(points) <= 6 * epsilon)
    low, high = cb.smooth_distance(points, [0])
    assert inside < 1 - factor * high / epsilon**3
    assert inside >= 1 - factor * low * cost(6 * epsilon)

# %% [markdown]
# A point mass refutes the printed bound only for $\epsilon > \sqrt 6 = 2.45$. Is the gap down to
# 2.26 a weakness of our proof? It is not. Put a few extra atoms just inside $A$ and just outside
# $A_w$, weighted like finite differences, so that they punish any $h$ that is not at rest there.
# Then the best $h$ can do little better than our step. This pair of laws breaks the printed bound
# at $\epsilon = 2.3$, and comes within a few per cent of ours.

# %% claims=["stability: Proposition 1"] evidence="exact" verdict="fails as printed"
epsilon, near = 2.3, np.array([0, 0.1, 0.2])
edge = 6 * epsilon + 1e-9
atoms, weights = np.r_[-near, edge + near], np.array([-247, 460, -215, 247, -460, 215])
xs, ys = np.repeat(atoms, weights.clip(min=0)), np.repeat(atoms, (-weights).clip(min=0))

shortfall = np.mean(ys <= 0) - np.mean(xs <= 6 * epsilon)  # A is the negative half-line
low, high = cb.smooth_distance(xs, ys)
assert high / epsilon**3 < shortfall <= low * cost(6 * epsilon) < 1.03 * shortfall

# %% [markdown]
# ## Intervals and p-values
#
# Let $Y$ be a law that we know, such as the bootstrap's, and $X$ the law that we want. If $[a, b]$
# holds $Y$ with probability 0.95, then $[a - w, b + w]$ holds $X$ with probability at least
# $0.95 - K(w)\,d_{\mathcal F}$. Turned round, the bound also caps a p-value:
#
# $$
# P(X \ge x) \le P(Y \ge x - w) + K(w)\, d_{\mathcal F} .
# $$
#
# To see the sizes involved, let $X$ be the standardised mean of $n$ exponential rows, and $Y$
# standard normal. We stand 100,000 evenly spaced quantiles in for each law, so nothing is random.
# For each $n$ we find the least widening that guarantees 90% from the 95% interval, and the best
# cap on the p-value of $x = 3$.

# %%
levels, widths = (np.arange(100_000) + 0.5) / 100_000, np.arange(0.05, 4, 0.05)
normal = stats.norm.ppf(levels)


def guarantees(n):
    skewed = (stats.gamma.ppf(levels, n) - n) / np.sqrt(n)
    losses = cb.smooth_distance(skewed, normal).high * np.array([cost(w) for w in widths])
    covered = np.array([np.mean(np.abs(skewed) <= 1.96 + w) for w in widths])
    caps = np.array([np.mean(normal >= 3 - w) for w in widths]) + losses
    assert np.all(covered >= 0.95 - losses) and np.all(np.mean(skewed >= 3) <= caps)
    found = {"widening for 90%": widths[losses <= 0.05][0], "cap on p": caps.min()}
    return found | {"true p": np.mean(skewed >= 3)}


# %% claims=["stability: Proposition 1"] evidence="exact" verdict="holds as corrected"
table = pd.DataFrame({n: guarantees(n) for n in [100, 10_000, 1_000_000]}).T.rename_axis("n")
assert (table.diff().iloc[1:] < 0).all(axis=None)
print(table.to_string(float_format="%.3f"))

# %% [markdown]
# The guarantees hold and improve, but slowly. The widening goes as $d_{\mathcal F}^{1/3}$, which is
# $n^{-1/6}$ here. So the metric is a tool for proving limits, not for setting the width of a real
# interval. As $d_{\mathcal F} \to 0$ we may let $w \to 0$ too, and that is how the paper uses it.
# Its statement for p-values needs one repair.

# %% [markdown] erratum="stability: Section 2 (p-values)"
# ### The p-value inequality needs rejection regions that settle down
#
# **Printed.** If the bootstrap is consistent, then
# $\lim_{\epsilon \downarrow 0} \liminf_n P(T_n(Z) \in \mathcal R^n_\epsilon \mid X) \ge \limsup_n P(T_n(X) \in \mathcal R^n)$.
#
# **Correction.** The two sides may follow different subsequences. Even a perfect bootstrap of a
# standard normal $T_n$ fails this, if $\mathcal R^n$ is $[0, \infty)$ for even $n$ and $[2, \infty)$
# for odd $n$. Compare the two at the same $n$: for each $\epsilon > 0$,
# $P(T_n(Z) \in \mathcal R^n_\epsilon \mid X) \ge P(T_n(X) \in \mathcal R^n) - o_p(1)$. That follows
# from Proposition 1, and gives the printed form whenever the right-hand probabilities converge.

# %% claims=["stability: Section 2 (p-values)"] evidence="exact" verdict="holds as corrected"
thresholds = np.array([0, 2])  # for even n and for odd n
bootstrap, truth = stats.norm.sf(thresholds - 0.01), stats.norm.sf(thresholds)
assert bootstrap.min() < truth.max()
assert np.all(bootstrap >= truth)

# %% [markdown]
# ## What we could not check

# %% [markdown] claims=["stability: Appendix M"] verdict="not checkable"
# The paper's own proof of Proposition 1 is in Appendix M.1, which is not part of the main text that
# we had.

# %% [markdown]
# ## What was and was not shown
#
# - **Proved:** the bracket on $d_{\mathcal F}$, and Proposition 1 with the factor $K(w)$, which
#   implies the printed form for $\epsilon \le 2.26$. The step's derivatives were bounded
#   symbolically.
# - **Computed:** counter-examples at $\epsilon = 2.3$, 3 and 5, and the guarantees for one family of
#   laws.
# - **Simulated:** the noise floor, for normal samples.
# - **Not shown:** that $K(w)$ is the least possible factor at every width. We saw it nearly attained
#   at one.
#
# Next: [when the bootstrap is close in this metric](08_lindeberg_stability.ipynb).
