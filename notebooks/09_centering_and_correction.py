# %% [markdown]
# # The bootstrap has the wrong mean
#
# [The last notebook](08_lindeberg_stability.ipynb) showed that the bootstrap of a stable statistic
# imitates $g(\tilde Y)$, a fresh sample *moved to the data's mean*. We wanted $g(Y)$. The move is
# only of size $1/\sqrt n$, but that is just the scale on which a statistic fluctuates.
#
# For a mean the move is a plain shift, which the usual intervals subtract. For other statistics it
# changes the shape of the law. This notebook shows the damage, and the repairs that Austern and
# Syrgkanis ("the stability paper") propose: one for a mean that is known, one for a mean that is
# not, and one for the case between. We had only the paper's main text, so the examples are ours.

# %%
import sys
from itertools import product

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import sympy as sp
from scipy import stats

import cheapboot as cb
from cheapboot.experiments.checks import agrees, at_least, exceeds, notebook_rng, rate_error
from cheapboot.experiments.coverage import coverage_study
from cheapboot.experiments.style import plot_histogram, use_style

sys.path.append("..")
from paper.studies import corrected_coverage

use_style()
rng = notebook_rng(9)
FAST = {"vectorized": True, "rng": rng, "progress": False}

# %% [markdown]
# ## The damage
#
# Let the rows have mean 0 and variance 1, and write $u = \sqrt n\,\bar x$. The statistic $g = u^2$
# is smooth and stable, and $g(Y)$ is $\chi^2_1$ in the limit. But a resample's $u$ is the data's $u$
# plus fresh noise $N$. So $g(Z)$ tends to $(u + N)^2$, which is also the law of $g(\tilde Y)$.
#
# That law lies wholly to the right of $\chi^2_1$, so their distance is the gap between their means,
# which is $u^2$. More data do not shrink it. Here is a data set that we have shifted to have
# $u = 1.5$; one in seven is further out.


# %%
def u(x, axis=-1):
    return x.sum(axis) / np.sqrt(x.shape[axis])


def square(x, axis=-1):
    return u(x, axis) ** 2


x = stats.zscore(rng.normal(size=400)) + 1.5 / np.sqrt(400)
ordinary = square(rng.choice(x, size=(9999, 400)))

# %% [markdown]
# ## A known mean: the centred bootstrap
#
# **Remark 3.** If the true mean $\mu$ is known, resample the rows $X_i - \bar X + \mu$ instead. This
# *centred bootstrap* is consistent for $g(Y)$.
#
# The reason is the same Lindeberg path, now from the centred resample to $Y$ itself. Both ends have
# mean $\mu$, so the first-order terms cancel as before. Assumption 1 must hold along this new path.

# %% claims=["stability: Remark 3", "stability: Theorem 1"] evidence="simulated" verdict="holds"
centred = cb.centered_bootstrap(x, square, 0, **FAST).replicates
moved, fresh, edges = stats.ncx2(1, 1.5**2), stats.chi2(1), np.linspace(0, 10, 21)

fig, axes = plt.subplots(1, 2, sharey=True, figsize=(7, 3.2))
for ax, values, name in zip(axes, [ordinary, centred], ["Ordinary", "Centred"], strict=True):
    plot_histogram(ax, values, edges, "replicates")
    ax.stairs(2 * np.diff(fresh.cdf(edges)), edges, color="k", label="$g(Y)$, which we want")
    ax.stairs(2 * np.diff(moved.cdf(edges)), edges, color="k", ls=":", label="$g(\\tilde Y)$")
    ax.set(xlabel="$u^2$", title=f"{name} bootstrap")
axes[0].set_ylabel("density")
axes[1].legend()
plt.show()

levels = np.array([0.1, 0.25, 0.5, 0.75, 0.9])
for values, law in [(ordinary, moved), (centred, fresh)]:
    assert agrees(np.mean(values[:, None] <= law.ppf(levels), 0), levels, rate_error(levels, 9999))

# %% [markdown]
# The ordinary bootstrap follows the dotted law, exactly as Theorem 1 says. The centred one follows
# the law that we want. In [the paper's metric](07_smooth_distance.ipynb):

# %% claims=["stability: Remark 3"] evidence="simulated" verdict="holds"
target = fresh.ppf((np.arange(20_000) + 0.5) / 20_000)
before, after = (cb.smooth_distance(values, target).low for values in (ordinary, centred))
assert agrees(before, 1.5**2, moved.std() / np.sqrt(9999))
assert agrees(after, 0, fresh.std() / np.sqrt(9999))
print(f"d_F to g(Y): {before:.2f} before centring, {after:.2f} after")

# %% [markdown]
# Nothing here depends on $n$ being large. With four rows we can list all 256 resamples, and leave
# the rows as symbols. The replicates' mean is $u^2$ too high, and centring removes exactly that.

# %% claims=["stability: Remark 3"] evidence="symbolic" verdict="holds"
rows = sp.symbols("x1:5")
deviations = [row - sum(rows) / 4 for row in rows]


def mean_replicate(rows):
    return sp.expand(sum(sum(resample) ** 2 / 4 for resample in product(rows, repeat=4)) / 256)


variance = sum(deviation**2 for deviation in deviations) / 4
assert sp.expand(mean_replicate(rows) - variance - sum(rows) ** 2 / 4) == 0
assert sp.expand(mean_replicate(deviations) - variance) == 0

# %% [markdown]
# ### A p-value
#
# We seldom know a mean, but a null hypothesis may supply one. The share of centred replicates that
# reach the observed value is then a p-value, for any stable statistic.

# %%
test = cb.centered_bootstrap(x, square, 0, alternative="greater", **FAST)
assert agrees(test.pvalue, fresh.sf(1.5**2), rate_error(test.pvalue, 9999))
test

# %% [markdown]
# A test at 5% should reject 5% of the data sets for which the null is true. It does so with 200
# rows. With 8 it rejects too often, for the same reason that a normal quantile would: the variance
# is estimated. The classical cure works here too. Divide the statistic by the sample variance.


# %% claims=["stability: Remark 3"] evidence="simulated" verdict="holds"
def rejections(statistic, n, mean=0, trials=2000):
    options = {"alternative": "greater", "n_resamples": 199, **FAST}
    samples = rng.normal(mean, size=(trials, n))
    return np.mean(
        [cb.centered_bootstrap(x, statistic, 0, **options).pvalue <= 0.05 for x in samples]
    )


def studentised(x, axis):
    return square(x, axis) / (x.var(axis) + 1e-12)


large, small, cured = rejections(square, 200), rejections(square, 8), rejections(studentised, 8)
error = rate_error(0.05, 2000)
assert agrees(large, 0.05, error) and exceeds(small, 0.05, error) and at_least(0.05, cured, error)
assert exceeds(rejections(square, 200, mean=0.2, trials=200), 0.5, rate_error(0.5, 200))
print(f"level: {large:.3f} at n = 200, {small:.3f} at n = 8, {cured:.3f} studentised at n = 8")

# %% [markdown]
# ## An unknown mean: Theorem 2
#
# Now we want an interval for $\theta = E\,g(Y)$, and cannot centre. Our example is
# $g = \max(0, u)$ on normal rows, so $\theta = 1/\sqrt{2\pi} = 0.399$.
#
# The basic bootstrap interval reflects the replicates' quantiles about $g(X)$. Whenever $u < 0$,
# both $g(X)$ and the lower quantile are zero, so the interval ends at zero and misses. In the limit
# it covers only if $\theta/2 \le u \le 1.96 + \theta$, which has probability 0.41. Measuring the
# quantiles from the replicates' own mean, as Corollary 1 suggests, raises that only to about 0.49.
#
# The paper's repair is to bound the harm that the move can do. Let $m(x)$ be the expected value of
# $g$ when $x/\sqrt n$ is added to every row, so that $\theta = m(0)$. Its condition (H3) asks for
# some moments, and for constants $C$ and $\alpha$ with
#
# $$
# |m(x) - m(0)| \le C \max_k |x_k|^\alpha .
# $$
#
# **Theorem 2.** Let $t_b$ be the $1 - \beta/2$ quantile of $|g(Z) - E^* g(Z)|$, where $E^*$ averages
# over resamples. Let $t_g$ be that of $C \max_k |N_k|^\alpha$, where $N$ is normal with the rows'
# covariance. Under Assumption 1 and (H3), for any $\delta > 0$, the interval
#
# $$
# g(Z) \pm (t_b + t_g + \delta)
# $$
#
# covers $\theta$ with probability at least $1 - \beta$ in the limit. Its centre is one random
# replicate.
#
# ### Why it is true
#
# Go from $g(Z)$ to $\theta$ in three steps:
#
# $$
# g(Z) - \theta = \big[g(Z) - E^* g(Z)\big] + \big[E^* g(Z) - m(W)\big] + \big[m(W) - m(0)\big],
# \qquad W = \sqrt n\,(\bar X - \mu).
# $$
#
# The first is within $t_b$, except with probability $\beta/2$. The second tends to zero by Theorem
# 1, since $m(W)$ is the mean of $g(\tilde Y)$ and $h(x) = x$ is in $\mathcal F$. The third is within
# $t_g$, except with probability $\beta/2$, because $W$ is nearly normal.
#
# In our example the slope of $m$ is a probability, so $C = \alpha = 1$ will do.

# %% claims=["stability: Theorem 2"] evidence="symbolic" verdict="holds"
shift, s = sp.symbols("x s", real=True)
primitive = sp.integrate(sp.expand((shift + s) * sp.exp(-(s**2) / 2) / sp.sqrt(2 * sp.pi)), s)
m = sp.limit(primitive, s, sp.oo) - primitive.subs(s, -shift)  # E max(0, x + N)

assert sp.simplify(m.diff(shift) - (1 + sp.erf(shift / sp.sqrt(2))) / 2) == 0
assert sp.simplify(m.subs(shift, 0) - 1 / sp.sqrt(2 * sp.pi)) == 0

# %% [markdown]
# ### A shorter interval
#
# The first step is noise that we added ourselves. We can compute $E^* g(Z)$, so why not start
# there? Then $t_b$ goes, and all of $\beta$ can be spent on the third step:
#
# $$
# E^* g(Z) \pm \big(t_g(\beta) + \delta\big).
# $$
#
# The same proof covers it, it is about half as long, and two people with the same data get the same
# answer, up to Monte Carlo error. But it has lost the slack that hid the approximations in the
# proof. So the default of `corrected_interval` makes four allowances.
#
# 1. **The variance is estimated, and the rows may be skewed.** The normal quantile $z$ becomes
#    Student's, plus the Cornish–Fisher term $\gamma\,(2z^2 + 1)/(6\sqrt n)$. The samples that miss
#    are those that understate their skewness, so $\gamma$ is the size of the sample's skewness plus
#    $5\sqrt{6/n}$. We chose the 5 by simulation, to cover lognormal rows.
# 2. **Rows may be vectors.** Each of $d$ columns gets $\beta/d$, whatever their correlation.
# 3. **The replicates are finite in number.** A twentieth of $\beta$ pays for the error in their mean.
# 4. **Nobody can choose $\delta$.** In its place, the interval is never narrower than the
#    replicates' own spread. This matters when $C$ is near zero.

# %%
positive_part = corrected_coverage.positive_part
default = cb.corrected_interval(x, positive_part, holder_constant=1, **FAST)
default

# %% [markdown]
# The printed interval is there by name. We check it against the theorem's formula, with the sample
# variance for the true one.

# %% claims=["stability: Theorem 2"] evidence="exact" verdict="holds"
printed = cb.corrected_interval(x, positive_part, holder_constant=1, method="as-printed", **FAST)
t_b = np.sort(np.abs(printed.replicates - printed.replicates.mean()))[-250]
t_g = stats.norm.ppf(1 - 0.05 / 4) * x.std(ddof=1)

assert np.allclose(
    [printed.low, printed.high], printed.replicates[0] + np.array([-1, 1]) * (t_b + t_g), atol=1e-3
)
assert default.high - default.low < printed.high - printed.low
print(f"half-width: {t_b + t_g:.2f} as printed, {default.high - default.estimate:.2f} by default")

# %% [markdown]
# ## A mean that lies in a known set
#
# The paper also describes, in one sentence, an interval that is valid for every mean in a given
# set. Here is our reading of it. For each candidate mean, the centred bootstrap gives the 95%
# quantile of $|g - E\,g|$. Take the largest, and put that margin on each side of $g(X)$. One
# candidate is the true mean, and its margin is enough by Remark 3. No Hölder constant is needed.
# The library widens the margin in the same proportion as in allowance 1.

# %%
cb.corrected_interval(x, positive_part, possible_means=np.linspace(-0.05, 0.05, 5), **FAST)

# %% [markdown]
# ## Coverage
#
# The study `corrected_coverage` runs every interval on 4,000 data sets for each setting. Here is
# our example, with 200 rows. We rerun a part of it, to check the stored table against the code.

# %% claims=["stability: Theorem 2"] evidence="simulated" verdict="holds"
study = pd.read_csv("../paper/results/corrected_coverage.csv")
example = study.query("statistic == 'max(0, u)' and n == 200").set_index("method")
print(example[["coverage", "width"]].to_string(float_format="%.3f"))

again = corrected_coverage.run(rng, "max(0, u)", "normal", 200, 1, 999, 400).set_index("method")
assert agrees(again.width, example.width, np.hypot(again.width_se, example.width_se))
assert at_least(
    again.coverage[["default", "as printed", "possible means"]], 0.95, rate_error(0.95, 400)
)

theta = (2 * np.pi) ** -0.5
limit = stats.norm.cdf(1.96 + theta) - stats.norm.cdf(theta / 2)
assert agrees(example.coverage["basic bootstrap"], limit, rate_error(limit, 4000))
assert exceeds(0.55, example.coverage["basic, about the bootstrap mean"], rate_error(0.5, 4000))

# %% [markdown]
# Both basic intervals miss half of the time or more. The corrected ones cover with room to spare.
# In fairness, the percentile interval does well here at half our width. It is helped by $g$ being a
# monotone function of a mean, and has no guarantee in general, as we shall see.
#
# The hardest case for the shorter interval is $g = u$, for which (H3) is an equality and there is no
# slack at all. The right-hand panel tries it on very skewed rows.

# %% claims=["stability: Theorem 2"] evidence="simulated" verdict="holds"
corrected_coverage.figures(study)
plt.show()

ours = study.query("method == 'default'")
assert at_least(
    ours.query("rows != 'Bernoulli(0.1)' or n >= 50").coverage, 0.95, rate_error(0.95, 4000)
)

skewed = corrected_coverage.run(rng, "u", "lognormal", 20, 1, 199, 1000).set_index("method")
assert at_least(skewed.coverage["default"], 0.95, rate_error(0.95, 1000))
assert exceeds(0.95, skewed.coverage["shortened, no allowances"], rate_error(0.95, 1000))

# %% [markdown]
# Without its allowances the shorter interval would not be safe. With them it holds its level, also
# on laws that played no part in choosing them, with ten columns, and with as few as two replicates.
# They have a price: on ten rows the default is *longer* than the printed interval.

# %%
widths = study.query("statistic == 'max(0, u)'").pivot(index="n", columns="method", values="width")
assert widths["default"][10] > widths["as printed"][10]
print(widths[["default", "as printed"]].to_string(float_format="%.2f"))

# %% [markdown]
# ## Breaking it
#
# **Values that the sample never saw.** If a row is 1 with probability 0.1 and otherwise 0, then 35%
# of samples of ten are all zeros. Every interval is then a single wrong point. These are the only
# cells of the study in which the default falls short, and no resampling method can do better.

# %%
rare = ours.query("rows == 'Bernoulli(0.1)' and n < 50")
assert agrees(rare.coverage, 1 - 0.9**rare.n, rate_error(1 - 0.9**rare.n, 4000))

# %% [markdown]
# **A Hölder constant that is too small.** The constant is the user's promise, and the data cannot
# check it. Take 100 columns, and let $g$ be the average of their $|u_k|$. Then $C = 1$ is valid, and
# $\theta = \sqrt{2/\pi}$. But the replicates cluster tightly round $\sqrt2\,\theta$, because each
# $u_k$ has twice its proper variance. This defeats the percentile interval as well.


# %% claims=["stability: Theorem 2"] evidence="simulated" verdict="holds"
def mean_size(x, axis):
    return np.abs(u(x, axis)).mean(axis=-1)


def trial(rng):
    rows, options = rng.normal(size=(30, 100)), FAST | {"n_resamples": 199, "rng": rng}
    found = {
        f"C = {C}": cb.corrected_interval(rows, mean_size, holder_constant=C, **options)
        for C in (1, 0.01)
    }
    return found | {"percentile": np.quantile(found["C = 1"].replicates, [0.025, 0.975])}


broken = coverage_study(trial, np.sqrt(2 / np.pi), n_replications=200, rng=rng).coverage
assert at_least(broken["C = 1"], 0.95, rate_error(0.95, 200))
assert exceeds(0.5, broken[["C = 0.01", "percentile"]], rate_error(0.5, 200))
print(broken.to_string(float_format="%.2f"))

# %% [markdown]
# ## What we could not check

# %% [markdown] claims=["stability: Appendix D"] verdict="not checkable"
# The paper's examples of how intervals for $g(\tilde Y)$ and $g(Y)$ can differ are in Appendix D,
# which we did not have.

# %% [markdown] claims=["stability: Appendix E"] verdict="not checkable"
# The exact conditions for the centred bootstrap, and their proof, are stated only in Appendix E.

# %% [markdown] claims=["stability: Appendix F", "stability: Appendix G"] verdict="not checkable"
# The conditions under which $g(\tilde Y)$ and $g(Y)$ share a limit, and the proof that they are
# tight, are stated only in Appendices F and G.

# %% [markdown] claims=["stability: Appendix H"] verdict="not checkable"
# The main text names a method based on slightly shifted rows, but leaves its definition to
# Appendix H.

# %% [markdown] claims=["stability: Appendix I"] verdict="not checkable"
# The paper's robust interval is defined only in Appendix I, so ours may differ from it.

# %% [markdown] claims=["stability: Appendix N"] verdict="not checkable"
# The paper's own proof of Theorem 2 is in Appendix N.6, which we did not have.

# %% [markdown]
# ## What was and was not shown
#
# - **Derived, given Theorem 1:** Theorem 2 and the shorter interval, for a fixed number of columns.
#   The example's Hölder constant, and the bias that centring removes, were checked symbolically.
# - **Simulated:** the laws that the two bootstraps follow, the level of the centred test, and the
#   coverage of every interval. The allowance for skewness rests on simulation alone.
# - **Not shown:** Theorem 2 when the number of columns grows with $n$, or any guarantee at a fixed
#   $n$. For rows of unknown law, none is possible.
#
# Next: [the paper's first application, a kernel test](10_kernel_test.ipynb).
