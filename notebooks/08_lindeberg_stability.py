# %% [markdown]
# # May I bootstrap my statistic?
#
# The classical answer is "yes, if it is nearly a mean, and so nearly normal". Statistics that
# choose, clip or compare are neither. Austern and Syrgkanis ("the stability paper") give another
# answer: the bootstrap behaves predictably if *no single row matters much*, whatever the limit law.
#
# This notebook follows their Theorem 1, in [the metric $d_{\mathcal F}$](07_smooth_distance.ipynb).
# We had only the paper's main text, so the examples and the sketch of a proof are ours.

# %%
import matplotlib.pyplot as plt
import numpy as np
import sympy as sp
from matplotlib.colors import ListedColormap
from scipy import special, stats

import cheapboot as cb
from cheapboot.experiments.checks import agrees, at_least, exceeds, mean_error, notebook_rng
from cheapboot.experiments.style import BLUE, ORANGE, use_style

use_style()
rng = notebook_rng(8)

# %% [markdown]
# ## The claim
#
# The data $X$ are $n$ independent rows with mean $\mu$ and twelve finite moments. $Z$ is a resample,
# and $Y$ is a fresh sample. We hope that $g(Z)$ behaves like $g(Y)$. But the rows of $Z$ have mean
# $\bar X$, not $\mu$. So the fair comparison is with a fresh sample that is moved to the same mean:
#
# $$
# \tilde Y_i = Y_i + \bar X - \mu .
# $$
#
# The *Lindeberg path* leads from $Z$ to $\tilde Y$ by swapping one row at a time.

# %%
path = np.tril(np.ones((7, 6), dtype=int), -1)

fig, ax = plt.subplots(figsize=(5, 3.2))
ax.pcolormesh(path, cmap=ListedColormap([ORANGE, BLUE]), edgecolor="white", alpha=0.5)
for (step, row), fresh in np.ndenumerate(path):
    name = "\\tilde Y" if fresh else "Z"
    ax.text(row + 0.5, step + 0.5, f"${name}_{row + 1}$", ha="center", va="center")
ax.set(xticks=np.arange(6) + 0.5, xticklabels=range(1, 7), xlabel="row", ylim=(7, 0))
ax.set(yticks=np.arange(7) + 0.5, yticklabels=range(7), ylabel="step, $i$")
ax.set_title("From a resample to a fresh sample, one row at a time")
plt.show()

assert np.array_equal(np.diff(path, axis=0), np.eye(6))

# %% [markdown]
# **Assumption 1.** There are functions $f$, one for each $n$ and with three derivatives, such that:
#
# - **(H0)** $f$ is close to $g$ at both ends of the path:
#   $E|f(Z) - g(Z)| + E|f(\tilde Y) - g(\tilde Y)| \to 0$.
# - **(H1)** Along the path, $f$ depends little on any one row. These three rates tend to zero:
#
# $$
# R_1 = n^{1/3} M \max_i \|\partial_i f\|, \qquad
# R_2 = n^{1/2} M^2 \max_i \|\partial_i^2 f\|, \qquad
# R_3 = n\, M^3 \max_i \|\partial_i^3 f\| .
# $$
#
# The norm is that of $L_{12}$, and $M = 2\|X_1\|$. The derivatives are taken at step $i$, with row
# $i$ set to $\bar X$. The third is the largest that is met as that row moves from $\bar X$ to its
# value in $Z$ or in $\tilde Y$. For vector rows, each rate sums over all the partial derivatives.
#
# **Theorem 1.** Under Assumption 1, for some constant $K$,
#
# $$
# E\, d_{\mathcal F}\big(g(Z), g(\tilde Y) \mid X\big)
# \le \epsilon_n = \text{the error in (H0)} + K\left(R_1^2 \max\{n^{-1/6}, R_1\} + R_2 + R_3\right).
# $$
#
# **Corollary 1.** With each law centred at its own mean, the distance is at most $2\epsilon_n$.
#
# ## Why it is true
#
# Every $h \in \mathcal F$ has slope at most 1, so trading $g$ for $f$ costs the error in (H0). Then
# write $F = h \circ f$. The difference between the ends of the path is the sum of its steps,
# whatever $F$ may be.

# %%
F, Ys, Zs = sp.Function("F"), sp.symbols("Y1:6"), sp.symbols("Z1:6")


def with_row(i, value):
    return F(*Ys[:i], value, *Zs[i + 1 :])


assert sum(with_row(i, Ys[i]) - with_row(i, Zs[i]) for i in range(5)) == F(*Ys) - F(*Zs)

# %% [markdown]
# Look at one step, and let $\xi$ be the distance of row $i$ from $\bar X$. Taylor's theorem gives
# $f = f_0 + a\xi + b\xi^2/2 + r$, with $|r| \le c\,|\xi|^3/6$, where $a$, $b$ and $c$ are the three
# derivatives in (H1). Dropping $r$ costs at most $|r|$. Now expand $h$ about $f_0$, in the change
# $\Delta = a\xi + b\xi^2/2$:
#
# $$
# h(f_0 + \Delta) = h_0 + h_1 \Delta + \tfrac12 h_2 \Delta^2 + O(|\Delta|^3).
# $$
#
# The coefficients depend only on the *other* rows, which are the same before and after the swap. So
# given $X$ we can average over $\xi$ alone. For a fresh row its moments are the true central moments
# $m_k$, and for a resampled row they are the sample's, $\hat m_k$. Both have mean zero. That is the
# reason for moving $Y$.

# %% claims=["stability: Theorem 1"] evidence="symbolic" verdict="holds"
xi, a, b, c, h0, h1, h2, h3 = sp.symbols("xi a b c h0:4")
change = a * xi + b * xi**2 / 2
taylor = sp.expand(h0 + h1 * change + h2 * change**2 / 2)

m, m_hat = [1, 0, *sp.symbols("m2:5")], [1, 0, *sp.symbols("mhat2:5")]
one_step = sum(taylor.coeff(xi, k) * (m[k] - m_hat[k]) for k in range(5))

left = [(h1 * b + h2 * a**2) / 2, h2 * a * b / 2, h2 * b**2 / 8]
assert sp.expand(one_step - sum(left[k - 2] * (m[k] - m_hat[k]) for k in (2, 3, 4))) == 0

# %% [markdown]
# The constant term has cancelled, and so has $h_1 a\,\xi$, which was by far the largest. Each term
# that is left carries a gap between a sample moment and a true one, of size $n^{-1/2}$. The
# remainders are of size $a^3$, $b^3$ and $c$. Hölder's inequality separates the factors, and twelve
# moments are enough for it. It remains to add up $n$ steps, and to write the result in the rates.

# %% claims=["stability: Theorem 1"] evidence="symbolic" verdict="holds"
n, R1, R2, R3 = sp.symbols("n R1:4", positive=True)
in_rates = {a: R1 / sp.cbrt(n), b: R2 / sp.sqrt(n), c: R3 / n}

total = sp.expand(n * ((a**2 + b + a * b + b**2) / sp.sqrt(n) + a**3 + b**3 + c).subs(in_rates))
printed = R1**2 / sp.root(n, 6) + R1**3 + R2 + R3
extra = R1 / sp.cbrt(n) + (R2 + R2**2) / sp.sqrt(n)
assert sp.expand(total - printed - R2 * extra) == 0

# %% [markdown]
# This is the printed bound, and a vanishing multiple of $R_2$ that the constant $K$ absorbs.
# Corollary 1 follows because centring moves the two laws by amounts that differ by at most
# $d_{\mathcal F}$.
#
# ### A cross term that seems to be missing
#
# A reader who expands $F = h \circ f$ in one go will get a different answer. The remainder is then
# the third derivative of $F$, and the chain rule puts a product $ab$ in it.

# %%
change_in_f = change + c * xi**3 / 6
composed = h0 + h1 * change_in_f + h2 * change_in_f**2 / 2 + h3 * change_in_f**3 / 6
third = sp.expand(composed.diff(xi, 3).subs(xi, 0))

assert third == h3 * a**3 + 3 * h2 * a * b + h1 * c
assert (n * a * b).subs(in_rates) == sp.root(n, 6) * R1 * R2

# %% [markdown]
# The sum $n^{1/6} R_1 R_2$ is not in the printed bound, and (H1) does not make it small. Has a term
# been lost? No: it comes from bounding too soon. In our expansion the same product appears as
# $h_2\,ab\,(m_3 - \hat m_3)/2$. The third moments nearly cancel, which turns $n^{1/6}$ into
# $n^{-1/3}$. So the theorem does not need the term, at least for scalar rows. We cannot say which
# route the paper's own proof takes, nor what its $K$ is.
#
# ## A statistic that is not normal
#
# From here on the rows have mean 0 and variance 1, and $u = \sqrt n\,\bar x$. The paper's Remark 2 offers
# $g = \max(0, u)$, which is zero half of the time, so is far from normal. It has a kink, so for $f$
# we take the *softplus* $\tau \log(1 + e^{u/\tau})$. This lies above $g$, by most at the kink.
#
# A row moves $u$ by $1/\sqrt n$ times its own move. The derivatives of $f$ in $u$ are polynomials in
# $p = 1/(1 + e^{-u/\tau})$, which lies between 0 and 1, so we can find their largest values.

# %% claims=["stability: Remark 2", "stability: Assumption 1"] evidence="symbolic" verdict="holds"
v, p, tau = sp.Symbol("u", real=True), *sp.symbols("p tau", positive=True)
softplus = tau * sp.log(1 + sp.exp(v / tau))
in_p = [sp.factor(softplus.diff(v, k).subs(sp.exp(v / tau), p / (1 - p))) for k in (1, 2, 3)]
peaks = [sp.maximum(term.subs(tau, 1), p, sp.Interval(0, 1)) for term in in_p]

assert softplus.subs(v, 0) == tau * sp.log(2)
assert in_p == [p, sp.factor(p * (1 - p) / tau), sp.factor(p * (1 - p) * (1 - 2 * p) / tau**2)]
assert [sp.simplify(peak) for peak in peaks] == [1, sp.Rational(1, 4), 1 / (6 * sp.sqrt(3))]

# %% [markdown]
# So the error in (H0) is at most $2\tau \log 2$, and
#
# $$
# R_1 \le \frac{M}{n^{1/6}}, \qquad R_2 \le \frac{M^2}{4\tau\sqrt n}, \qquad
# R_3 \le \frac{M^3}{6\sqrt3\,\tau^2 \sqrt n} .
# $$
#
# A narrow softplus is accurate and a wide one is stable. With $\tau = n^{-1/6}$ everything tends to
# zero: Assumption 1 holds, and $\epsilon_n$ is of order $n^{-1/6}$.
#
# ## Measuring the rates
#
# For your own statistic there may be no formula. `stability_rates` takes the statistic and a way to
# draw rows, walks the path, and takes finite differences. We try it on the softplus with
# $\tau = 1$. Whenever we measure rates the rows are uniform, since the twelfth moment of an
# unbounded law is slow to settle. Whenever we measure distances they are normal.


# %%
def u(x, axis=-1):
    return x.sum(axis) / np.sqrt(x.shape[axis])


def uniform(size, rng):
    return rng.uniform(-(3**0.5), 3**0.5, size)


def rates_of(statistic, sampler=uniform, sizes=(100, 500, 2500), **options):
    options |= {"vectorized": True, "rng": rng, "progress": False}
    return cb.stability_rates(statistic, sampler, sizes, **options)


measured = rates_of(lambda x, axis: np.logaddexp(0, u(x)))
measured

# %% [markdown]
# We can check the values as well as the slopes. Along the path, $u$ is the data's own $u$ plus as
# much noise again, so it tends to $N(0, 2)$. The norms in (H1) are then integrals in one variable.
# For our uniform rows $M = 2\sqrt3 / 13^{1/12}$.

# %% claims=["stability: Assumption 1"] evidence="simulated" verdict="holds"
M, orders, sizes = 12**0.5 / 13 ** (1 / 12), np.array([1, 2, 3]), np.array(measured.sizes)[:, None]
NORMAL = stats.norm.ppf((np.arange(20_000) + 0.5) / 20_000)  # quantiles that stand for N(0, 1)
derivatives = np.array(
    sp.lambdify(p, [d.subs(tau, 1) for d in in_p])(special.expit(2**0.5 * NORMAL))
)
norms = np.mean(derivatives**12, axis=1) ** (1 / 12)
exact = M**orders * norms * sizes ** (np.array([1 / 3, 1 / 2, 1]) - orders / 2)

fig, ax = plt.subplots()
for k in range(3):
    ax.loglog(sizes, exact[:, k], "k", lw=1, label="closed form" if k == 0 else None)
    bars = 1.96 * measured.errors[:, k]
    ax.errorbar(measured.sizes, measured.rates[:, k], bars, fmt="o", label=f"$R_{k + 1}$")
ax.set(xlabel="rows, $n$", ylabel="rate, with 95% bars", title="All three rates fall as predicted")
ax.legend()
plt.show()

assert agrees(measured.rates[:, :2], exact[:, :2], measured.errors[:, :2])
assert at_least(measured.rates[:, 2], exact[:, 2], measured.errors[:, 2])
assert np.all(measured.rates[:, 2:] < M**3 * float(peaks[2]) / np.sqrt(sizes))
assert measured.verdict == "stable"

# %% [markdown]
# $R_3$ takes a maximum over a segment that shrinks as $n$ grows, so it nears its line from above,
# and we check that it lies between that line and the bound.
#
# Given the kinked $g$ itself, the function declines to judge. It searches between samples for the
# roughest place, and zooms in to see whether the roughness goes away.


# %%
def positive_part(x, axis=-1):
    return np.maximum(0, u(x, axis))


kinked = rates_of(positive_part, sizes=(50, 200), n_draws=30)
assert not kinked.smooth
kinked

# %% [markdown]
# ## The distance, measured
#
# Now the theorem itself. Given the data, the $u$ of $\tilde Y$ is exactly normal, with mean $u(X)$
# and variance 1. So we know the law of $g(\tilde Y)$, and can measure its distance from 20,000
# replicates. The same number of draws from that law itself gives the noise floor.


# %%
def resamples(x, count):
    """Resamples along the first axis, and their rows along the last."""
    return np.moveaxis(x[rng.integers(len(x), size=(count, len(x)))], 1, -1)


def distances(n):
    x = rng.normal(size=n)
    replicates, law = positive_part(resamples(x, 20_000)), np.maximum(0, u(x) + NORMAL)
    plain = cb.smooth_distance(replicates, law)
    centred = cb.smooth_distance(replicates - replicates.mean(), law - law.mean())
    return plain.high, centred.low, cb.smooth_distance(rng.choice(law, 20_000), law).low


SIZES = np.array([4, 16, 64, 256])
plain, centred, floor = np.transpose([[distances(n) for n in SIZES] for _ in range(80)], (2, 0, 1))

# %% claims=["stability: Theorem 1", "stability: Corollary 1"] evidence="simulated" verdict="holds"
fig, ax = plt.subplots()
for values, label in [(plain, "Theorem 1"), (centred, "Corollary 1"), (floor, "noise floor")]:
    ax.errorbar(SIZES, values.mean(0), 1.96 * mean_error(values), marker="o", label=label)
bound_rate = (SIZES / SIZES[0]) ** (-1 / 6)
ax.plot(SIZES, plain[:, 0].mean() * bound_rate, "k", label="the bound's rate, $n^{-1/6}$")
ax.set(xscale="log", yscale="log", xlabel="rows, $n$", ylabel="mean $d_F$, with 95% bars")
ax.set_title("The distance falls faster than the bound")
ax.legend(loc="center left", bbox_to_anchor=(1, 0.5))
plt.show()

ahead = plain[:, 0] * bound_rate[-1] - plain[:, -1]
assert exceeds(ahead.mean(), 0, mean_error(ahead))
assert exceeds(plain.mean(0), floor.mean(0), mean_error(plain - floor))
assert np.all(centred <= 2 * plain)

# %% [markdown]
# $K$ is unknown, so the black line is pinned to the first point, and only its slope means anything.
# The distance falls about as $n^{-1/2}$, the error of the sample variance. The bound has the right
# limit and a cautious rate. Corollary 1's factor of 2 held for every single data set, as it must.
#
# ## Breaking it
#
# **Without (H0).** Let $g$ be the fraction of rows that are distinct. On a fresh sample it is 1. The
# constant $f = 1$ is as stable as can be, and is exact on $\tilde Y$. But a resample misses each row
# with probability $(1 - 1/n)^n$, so $f$ is wrong on $Z$. One law lies wholly below the other, and
# the distance is the gap between their means, which tends to $1/e$.

# %% claims=["stability: Assumption 1"] evidence="simulated" verdict="holds"
for size in (10, 100, 1000):
    distinct = np.array([len(set(z)) / size for z in resamples(rng.normal(size=size), 1000)])
    distance = cb.smooth_distance(distinct, [1]).low
    assert agrees(distance, (1 - 1 / size) ** size, mean_error(distinct))
    print(f"n = {size:4}: d_F = {distance:.3f}")

# %% [markdown]
# **Without (H1).** Let $g = n^{-1/2} \sum_i (x_i^2 - 1)$. It is smooth, so (H0) holds with $f = g$.
# But its second derivative is $2/\sqrt n$, so $R_2 = 2M^2$ for every $n$. The term
# $h_1 b\,(m_2 - \hat m_2)/2$ now adds up to a shift of $\sqrt n\,(\hat m_2 - 1)$ between the two
# laws. That tends to $N(0, 2)$, so the mean distance tends to $2/\sqrt\pi$.


# %% claims=["stability: Assumption 1"] evidence="simulated" verdict="holds"
def squares(x, axis=-1):
    return u(x**2 - 1, axis)


def squares_distance(x):
    moved = rng.normal(x.mean(), size=(500, len(x)))
    return cb.smooth_distance(squares(resamples(x, 500)), squares(moved)).low


stuck = np.array([squares_distance(x) for x in rng.normal(size=(150, 400))])
assert agrees(stuck.mean(), 2 / np.sqrt(np.pi), mean_error(stuck))

unstable = rates_of(squares, sizes=(20, 800))
assert agrees(unstable.rates[:, 1], 2 * M**2, unstable.errors[:, 1])
assert unstable.verdict == "unstable"

# %% [markdown]
# The damage here is only a shift. The *spread* of these replicates is right, and the usual interval
# for a second moment works well. So a failure of (H1) means "no guarantee", and not "no".
#
# ## A dimension that grows
#
# Let each row have $d$ independent columns, and take $g = d^{-1/2} \sum_k \sin u_k$. Its mixed
# derivatives vanish, and the sums in (H1) have $d$ equal terms. With $U \sim N(0, 2)$,
#
# $$
# R_1 \approx M \|\cos U\|\, \frac{\sqrt d}{n^{1/6}}, \qquad
# R_2 \approx M^2 \|\sin U\| \sqrt{\frac dn}, \qquad
# R_3 \approx M^3 \|\cos U\| \sqrt{\frac dn} .
# $$
#
# So (H1) lets the dimension grow, but only more slowly than $n^{1/3}$. We check the first two rates
# for $d = n^{1/4}$.


# %% claims=["stability: Assumption 1"] evidence="simulated" verdict="holds"
def sines(x, axis=-1):
    return u(np.sin(u(x, axis)))


growing = rates_of(sines, lambda n, g: uniform((n, round(n**0.25)), g), (81, 256), n_draws=100)
cos, sin = (np.mean(wave(2**0.5 * NORMAL) ** 12) ** (1 / 12) for wave in (np.cos, np.sin))
exact = [[M * cos * n ** (1 / 8 - 1 / 6), M**2 * sin * n ** (1 / 8 - 1 / 2)] for n in (81, 256)]
assert agrees(growing.rates[:, :2], exact, growing.errors[:, :2])

# %% [markdown]
# And we measure the distance, both inside the condition and at $d = \sqrt n$, which is outside it.
# With 1,000 replicates against 5,000 draws, the noise floor is about 0.02.


# %% claims=["stability: Theorem 1"] evidence="simulated" verdict="holds"
def sines_distance(n, d):
    x = rng.normal(size=(n, d))
    counts = rng.multinomial(n, np.ones(n) / n, size=1000)
    law = u(np.sin(u(x.T) + rng.normal(size=(5000, d))))
    return cb.smooth_distance(u(np.sin(counts @ x / np.sqrt(n))), law).low


for power in (1 / 4, 1 / 2):
    found = np.array([[sines_distance(n, round(n**power)) for n in (4, 256)] for _ in range(60)])
    assert exceeds(*found.mean(0), mean_error(found[:, 0] - found[:, 1]))
    print(f"d = n^{power}: {found[:, 0].mean():.2f} at n = 4, {found[:, 1].mean():.2f} at n = 256")

# %% [markdown]
# It falls in both cases. The rates add up the columns' effects as if they all pulled the same way,
# and here they do not. Again the condition is sufficient but not necessary.
#
# ## A randomised statistic
#
# Remark 1 says that the theorem extends to statistics with randomness of their own. We estimate the
# mean by $n$ steps of stochastic gradient descent, each on a random row, and take the positive part
# as before.
#
# With steps of size $1/t$, the result is the average of the rows that were visited. Given the seed,
# it is a weighted mean whose weights are counts, close to Poisson. Their $L_{12}$ norm is bounded,
# so on average over the seed the softplus has the same rates as before, up to a constant.


# %% claims=["stability: Remark 1"] evidence="simulated" verdict="holds"
def descent(samples):
    (count, n), theta = samples.shape, 0
    for t in range(1, n + 1):
        theta -= (theta - samples[np.arange(count), rng.integers(n, size=count)]) / t
    return np.maximum(0, np.sqrt(n) * theta)


def descent_distance(n):
    x = rng.normal(size=n)
    moved = rng.normal(x.mean(), size=(4000, n))
    return cb.smooth_distance(descent(resamples(x, 4000)), descent(moved)).low


found = np.array([[descent_distance(n) for n in (4, 128)] for _ in range(80)])
assert exceeds(*found.mean(0), mean_error(found[:, 0] - found[:, 1]))
print(f"mean d_F: {found[:, 0].mean():.2f} at n = 4, {found[:, 1].mean():.2f} at n = 128")

# %% [markdown]
# The distance falls towards its floor. Each replicate has a seed of its own, so the bootstrap
# reproduces the algorithm's noise along with the data's.
#
# ## What we could not check

# %% [markdown] claims=["stability: Theorem 8"] verdict="not checkable"
# Theorem 8, which varies the stability conditions, is stated only in the appendix.

# %% [markdown] claims=["stability: Theorem 10"] verdict="not checkable"
# Theorem 10, which Remark 1 cites both for exchangeable rows and for random estimators, is stated
# only in the appendix.

# %% [markdown] claims=["stability: Appendix C"] verdict="not checkable"
# The paper's own examples in which (H0) and (H1) fail are in Appendix C, which we did not have.

# %% [markdown] claims=["stability: Appendix L"] verdict="not checkable"
# The paper's proof of Theorem 1 is in Appendix L, which we did not have, and the main text gives no
# value for its constant.

# %% [markdown]
# ## What was and was not shown
#
# - **Derived:** Theorem 1's bound for scalar rows, with no cross term. The algebra was checked
#   symbolically, and the uses of Hölder's inequality were only sketched. Also Corollary 1, and
#   Assumption 1 for $\max(0, u)$.
# - **Simulated:** the rates against their closed forms, the fall of the distance in four settings,
#   and a failure of each half of Assumption 1. This is evidence about those cases alone.
# - **Not shown:** the constant $K$, the bound for vector rows, or anything for exchangeable rows.
#   And `stability_rates` sees a few sizes and a few rows, so it cannot prove a limit.
#
# All this compares $g(Z)$ with $g(\tilde Y)$. But we wanted $g(Y)$, and
# [the difference matters](09_centering_and_correction.ipynb).
