# %% [markdown]
# # A plan always looks best on its own data
#
# Choose the decision that does best on a sample, and report how well it does on that sample. The
# report is flattering: part of what the decision exploits is luck. On average it promises more than
# even the best decision can deliver.
#
# This bias is useful, because it always points the same way. It turns an estimate into a *bound* on
# the optimal value. This notebook proves that, finds the bias exactly for the test problem of Roy
# Chowdhury and Lam ("the bagging paper"), and redraws their Figure 1.

# %%
import sys
from itertools import combinations_with_replacement

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import sympy as sp
from scipy import stats

from cheapboot.experiments import linear_theory, problems
from cheapboot.experiments.checks import agrees, exceeds, mean_error, notebook_rng
from cheapboot.experiments.style import use_style

sys.path.append("..")
from paper.studies import saa_bias

use_style()
rng = notebook_rng(2)

# %% [markdown]
# ## The claim
#
# A decision $x$, from a fixed set $\mathcal X$, costs $h(x, \xi)$ when the random outcome is $\xi$.
# We would like the least expected cost, but we have only $k$ rows of data. The *sample average
# approximation* (SAA) minimises the average cost over those rows:
#
# $$
# Z^* = \min_{x \in \mathcal X} E\, h(x, \xi),
# \qquad
# H_k = \min_{x \in \mathcal X} \frac1k \sum_{i=1}^k h(x, \xi_i),
# \qquad
# W_k = E\, H_k .
# $$
#
# **Inequality (3).** For every $k$, $W_k \le Z^*$.
#
# No convexity or smoothness is needed, only that the expectations exist. If the program maximises,
# the inequality turns round.
#
# ## Why it is true
#
# Fix any decision $x$. The SAA could have chosen it, so
# $H_k \le \frac1k \sum_i h(x, \xi_i)$ for every sample. Take expectations to get
# $W_k \le E\,h(x, \xi)$. This holds for all $x$, and so for the best.
#
# The same idea shows that more data means less flattery, which the paper does not state.
# An average over $k + 1$ rows is the mean of the $k + 1$ averages that leave one row out. Letting
# each of those choose its own decision can only lower the total. For independent rows each then has
# mean $W_k$, so
#
# $$
# W_1 \le W_2 \le \dots \le Z^* .
# $$
#
# ## An exact check
#
# Birge and Louveaux's farmer shares 500 acres between three crops, before learning whether the year
# is bad, fair or good. With three equally likely outcomes we can list every sample of $k$ years,
# solve each, and weight it by its multinomial probability. That gives $W_k$ with no simulation.

# %%
farmer = problems.farmer()
years = np.unique(farmer.sample(200, rng), axis=0)  # the three rows of yields


def enumerated(k):
    bags = np.array(list(combinations_with_replacement(range(3), k)))
    counts = np.array([np.bincount(bag, minlength=3) for bag in bags])
    values = farmer.program.bag_values(years, bags, progress=False)
    return stats.multinomial.pmf(counts, k, [1 / 3] * 3) @ values


# %% claims=["bagging: Inequality (3)"] evidence="exact" verdict="holds"
ladder = {f"W_{k}": enumerated(k) for k in [1, 2, 3, 5, 10]} | {"Z*": farmer.optimal_value}
assert np.all(np.diff(list(ladder.values())) > 0)
print(pd.Series(ladder).to_string(float_format="{:,.0f}".format))

# %% [markdown]
# These are costs, so a negative number is a profit. With one row the farmer plants for a year that
# is known in advance, and $Z^* - W_1$ is what a perfect forecast would be worth.
#
# ## The paper's problem, in closed form
#
# Problem (15) is built to make the SAA jumpy:
#
# $$
# \min_{-1 \le x \le 1} E\,[-0.05\,x + (3 - 2x)\,\xi], \qquad \xi \sim N(0, 1).
# $$
#
# The expected cost is $-0.05\,x$, so $x^* = 1$ and $Z^* = -0.05$. On a sample with mean $m$ the
# cost is $3m - x\,(0.05 + 2m)$, and the SAA leaps to whichever end has the sign of $0.05 + 2m$:
#
# $$
# H_k = 3m - |0.05 + 2m| .
# $$
#
# First we check that formula against the program itself, which is an ordinary cvxpy model.

# %%
linear = problems.linear()
rows, bags = linear.sample(1000, rng), rng.integers(1000, size=(200, 50))
means, solved = rows[bags].mean(axis=1), linear.program.bag_values(rows, bags, progress=False)
assert np.allclose(solved, 3 * means - np.abs(0.05 + 2 * means))

# %% [markdown]
# The term $3m$ has mean zero, and $0.05 + 2m$ is normal with mean $c = 0.05$ and deviation
# $s = 2/\sqrt k$. So $W_k = -E|c + sZ|$ for a standard normal $Z$. Since $|y| = y + 2\max(-y, 0)$,
#
# $$
# Z^* - W_k = 2 \int_{c/s}^\infty (sz - c)\,\varphi(z)\,dz .
# $$
#
# The integrand is positive, which is inequality (3) again. It also says where the bias comes from:
# the samples that point to the wrong end, $x = -1$.

# %% claims=["bagging: Inequality (3)"] evidence="symbolic" verdict="holds"
c, s, k = sp.symbols("c s k", positive=True)
z = sp.symbols("z", real=True)
phi = sp.exp(-(z**2) / 2) / sp.sqrt(2 * sp.pi)

primitive = sp.integrate(sp.expand(2 * (s * z - c) * phi), z)
bias = sp.simplify(sp.limit(primitive, z, sp.oo) - primitive.subs(z, c / s))
assert sp.diff(bias, s).simplify().is_positive and sp.limit(bias, s, 0) == 0
bias

# %% [markdown]
# The assertion says that the bias is zero at $s = 0$ and grows with $s$. So it is positive, and
# shrinks to nothing as $k$ grows. The library keeps this formula as `linear_theory.expected_value`.

# %%
w = sp.lambdify(k, (-c - bias).subs({c: sp.Rational(1, 20), s: 2 / sp.sqrt(k)}), "scipy")
sizes = np.array(saa_bias.SIZES)
assert np.allclose(w(sizes), linear_theory.expected_value(sizes), rtol=1e-10)
print(f"W_500 = {w(500):.6f}, W_5000 = {w(5000):.6f}")

# %% [markdown]
# ## Figure 1
#
# Each point below is the mean SAA value of 40,000 fresh samples, from the study `saa_bias`. Most
# error bars hide behind their dots. We also rerun the paper's two sizes here, with fewer samples.

# %% claims=["bagging: Figure 1"] evidence="simulated" verdict="holds"
table = pd.read_csv("../paper/results/saa_bias.csv")
saa_bias.figures(table)
plt.show()

assert agrees(table.simulated, w(table.k), table.simulated_se)
for size in saa_bias.PRINTED:
    values = saa_bias.saa_values(linear, size, 3000, rng)
    assert agrees(values.mean(), w(size), mean_error(values))

# %% [markdown]
# At $k = 500$ the bias is still two thirds of $|Z^*|$. At $k = 5000$ it is under 2%.

# %% [markdown] erratum="bagging: Figure 1"
# ### A lost minus sign beside Figure 1
#
# **Printed.** Section 4, in the text beside Figure 1, gives $W_{500} \approx -0.082$ and
# $W_{5000} \approx 0.0509$ for problem (15).
#
# **Correction.** $W_{5000} \approx -0.0509$. The digits are right and the minus sign is missing: by
# the paper's own inequality (3), no $W_k$ exceeds $Z^* = -0.05$.

# %% claims=["bagging: Figure 1"] evidence="exact" verdict="holds as corrected"
assert round(w(500), 3) == saa_bias.PRINTED[500]
assert round(w(5000), 4) == -saa_bias.PRINTED[5000]
assert w(5000) < linear.optimal_value < saa_bias.PRINTED[5000]

# %% [markdown]
# ## How fast does the bias go?
#
# That depends on how the problem looks near its optimum. Here are three cases with exact answers.
#
# - **A tie.** Put $c = 0$ in problem (15). Every decision is optimal, the SAA chases noise for ever,
#   and the bias is $s\sqrt{2/\pi}$, of order $1/\sqrt k$.
# - **A near tie.** Problem (15) itself behaves like a tie until $s$ falls below $c$, at
#   $k = 1600$. After that the SAA almost always picks the right end, and the bias falls exponentially.
# - **A smooth optimum.** A newsvendor buys at 3 and sells at 5, to an exponential demand. If $k$ is
#   a multiple of 5, then $H_k$ is $-5/k$ times the sum of the smallest $2k/5$ demands. The $i$-th
#   smallest has mean $\frac1k + \dots + \frac1{k-i+1}$, and the bias comes out at order $1/k$.

# %%
newsvendor = problems.newsvendor()


def newsvendor_bias(k):
    smallest = np.cumsum(1 / np.arange(k, 0, -1))[: 2 * k // 5]
    return newsvendor.optimal_value + 5 / k * smallest.sum()


values = saa_bias.saa_values(newsvendor, 10, 2000, rng)
assert agrees(newsvendor.optimal_value - values.mean(), newsvendor_bias(10), mean_error(values))

# %%
grid = 5 * np.unique(np.geomspace(2, 5000, 60).astype(int))
tie = sp.lambdify(s, bias.subs(c, 0))(2 / np.sqrt(grid))
smooth = np.array([newsvendor_bias(size) for size in grid])

fig, ax = plt.subplots()
ax.loglog(grid, tie, label="a tie")
ax.loglog(grid, linear.optimal_value - w(grid), label="a near tie: problem (15)")
ax.loglog(grid, smooth, label="a smooth optimum: the newsvendor")
ax.set(xlabel="rows in the sample, $k$", ylabel="exact bias, $Z^* - W_k$", ylim=(1e-5, 1))
ax.set_title("Ties make the bias slow to fade")
ax.legend()
plt.show()

slopes = [np.polyfit(np.log(grid), np.log(curve), 1)[0] for curve in (tie, smooth)]
assert np.allclose(slopes, [-0.5, -1], atol=0.01)

# %% [markdown]
# ## Breaking it
#
# The proof used one thing: a decision that is feasible for the true problem is feasible for the SAA.
# That fails if a *constraint* is estimated from the data too.
#
# Take the least reserve $x \ge 0$ that covers the mean loss, $x \ge E\,\xi$, where
# $\xi \sim N(0, 1)$. The answer is $Z^* = 0$. The sample version needs $x \ge m$, so it gives
# $\max(m, 0)$, whose mean is $1/\sqrt{2\pi k}$. The bias has changed sides.

# %%
reserves = np.maximum(rng.normal(size=(4000, 25)).mean(axis=1), 0)
assert exceeds(reserves.mean(), 0, mean_error(reserves))
assert agrees(reserves.mean(), 1 / np.sqrt(2 * np.pi * 25), mean_error(reserves))
print(f"W_25 is about {reserves.mean():.2f}, above Z* = 0")

# %% [markdown]
# A `StochasticProgram` cannot express this, since its constraints hold scenario by scenario and not
# on average. The proof also needs the SAA's true minimum. A solver that stops early returns a larger
# number, so for integer programs the library bags the solver's lower bound instead.
#
# ## What was and was not shown
#
# - **Proved:** inequality (3), that $W_k$ rises with $k$, and the closed form for problem (15).
# - **Computed exactly:** $W_k$ for the farmer up to $k = 10$, and the three rates of decay.
# - **Simulated:** the points of Figure 1, which agree with the closed form. We compared with the
#   numbers in the paper's text, not with its picture.
# - **Not shown:** that $W_k \to Z^*$ in general, which needs more conditions.
#
# Inequality (3) is about the *mean* of $H_k$, and a single SAA value often lies above $Z^*$. To get
# a bound we must estimate $W_k$ and allow for the error. Bagging does the first, by averaging $H_k$
# over many subsets of the data. Next: [the error of that average](03_hajek_projection.ipynb).
