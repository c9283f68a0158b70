# %% [markdown]
# # Your own problem
#
# You have a model of a decision and a file of past scenarios. Solving the model on the file gives a
# plan, but the plan is tuned to that file's luck, and so is the cost that the solver reports. How
# much worse than the best possible plan might it really be?
#
# This notebook goes from a CSV file to a certified decision three times: for a portfolio, for a
# model with recourse, and for a model with integers. The steps are always the same.
#
# 1. Read the scenarios, one to a row.
# 2. Write an ordinary cvxpy problem for **one** scenario, and name its parts.
# 3. Call `certify`.

# %%
import io
import json

import cvxpy as cp
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from arch.data import frenchdata
from statsmodels.datasets import randhie

import cheapboot as cb
from cheapboot.experiments.checks import at_least, exceeds, mean_error, notebook_rng, rate_error
from cheapboot.experiments.style import reference_line, use_style

use_style()
rng = notebook_rng(14)

# %% [markdown]
# ## A portfolio with little tail risk
#
# Our data are the monthly returns, in per cent, of Fama and French's three factors from 1926 to
# 2018, as shipped with the `arch` package: the market, small firms less large, and value less
# growth.
#
# Every bound here needs rows that are independent draws from one law, and consecutive months are
# not: calm years and wild years come in runs. So we treat the whole history as a *population*, and
# our file holds 400 months drawn from it at random. The statements below are then about a random
# month of that history, not about next year. There is a second gain: we know the true answer, and
# can check the certificate against it.


# %%
def csv_file(population, n):
    """A file of n rows drawn at random. For your own data, use its path instead."""
    return io.StringIO(population.sample(n, replace=True, random_state=rng).to_csv())


history = frenchdata.load()
months = pd.read_csv(csv_file(history, 400))
months.head(3)

# %% [markdown]
# We split one unit of money between the factors, so as to minimise the mean loss in the worst tenth
# of months. That is the 90% conditional value at risk (CVaR). It is an expected cost, once a
# threshold $c$ joins the weights $w$ as part of the decision:
#
# $$
# \min_{w,\,c}\; E\left[\, c + 10\,(-r^\top w - c)_+ \right].
# $$
#
# The model holds no sum over scenarios. The returns $r$ are a `Parameter`, and `random` says which
# columns fill it. The other columns, such as the date, are ignored.

# %%
weights, threshold = cp.Variable(3, nonneg=True), cp.Variable()
returns = cp.Parameter(3)
risk = threshold + 10 * cp.pos(-returns @ weights - threshold)
one_month = cp.Problem(cp.Minimize(risk), [cp.sum(weights) == 1])

portfolio = cb.StochasticProgram(
    one_month, decision=[weights, threshold], random={returns: ["Mkt-RF", "SMB", "HML"]}
)
certificate = cb.certify(months, portfolio, rng=rng, progress=False)
certificate

# %% [markdown]
# The decision lists the three weights, then the threshold. It was chosen on a random half of the
# rows and tested on the other half. The first statement bounds the *optimality gap*: what we might
# gain with perfect knowledge of the law. The second brackets the level of the risk itself. The
# bracket is much the wider, because bad months hurt all portfolios together, and that luck cancels
# from a difference between two of them.
#
# The numbers are attributes, and `.at` restates them at another level without solving anything.
# `.to_dict()` gives plain data, for a report or a database.

# %%
stricter = certificate.at(0.99)
assert stricter.gap.high > certificate.gap.high
record = json.loads(json.dumps(stricter.to_dict()))
print(f"Gap at most {record['gap']['high']:.2f}, with confidence {record['confidence_level']}")

# %% [markdown]
# ### Was it right?
#
# Solving on the whole population gives the true optimal value $Z^*$, and averaging over it gives any
# decision's true cost. One certificate may be wrong by chance, so we draw 200 files, certify each,
# and count. Real returns have heavy tails, which makes this a fair test.

# %%
best_risk = portfolio.solve(history).value


def one_file():
    result = cb.certify(pd.read_csv(csv_file(history, 400)), portfolio, rng=rng, progress=False)
    true_risk = portfolio.costs(history, result.decision).mean()
    bracketed = result.optimal_value.low <= best_risk and true_risk <= result.optimal_value.high
    return true_risk - best_risk, result.gap.high, bracketed


true_gaps, bounds, bracketed = np.array([one_file() for _ in range(200)]).T
rates = np.mean([true_gaps <= bounds, bracketed], axis=1)
assert at_least(rates, 0.95, rate_error(0.95, 200))
assert exceeds(bounds.mean(), true_gaps.mean(), mean_error(bounds - true_gaps))
print(f"The gap's bound held in {rates[0]:.1%} of the files, and the bracket in {rates[1]:.1%}.")
print(f"Mean true gap {true_gaps.mean():.2f}; mean bound {bounds.mean():.2f}.")

# %% [markdown]
# Both statements hold as often as promised, within the Monte Carlo error of 1.5 points. The bound
# is many times the true gap. Read it as "no worse than", and never as an estimate.
#
# ### Judging a plan that you already have
#
# `optimality_gap` takes any candidate, and uses all the rows on it. Suppose the present policy puts
# everything in the market, with a threshold of 5.5.
#
# The method solves the model on *bags* of $k$ rows. Small bags flatter the optimiser, which inflates
# the gap, so the bound tends to fall as $k$ grows. The plot shows whether it has levelled off by the
# default, a third of the rows.

# %%
all_in_market = [np.array([1.0, 0, 0]), 5.5]
true_gap = portfolio.costs(history, all_in_market).mean() - best_risk

sizes = [5, 10, 20, 50, 133, 200]
ax = cb.plot_bound_against_k(
    months, portfolio, all_in_market, subsample_sizes=sizes, rng=rng, progress=False
)
reference_line(ax, true_gap, "true gap")
ax.legend()
plt.show()

gap = cb.optimality_gap(months, portfolio, all_in_market, rng=rng, progress=False)
assert 0 < gap.estimate < gap.high and true_gap < gap.at(0.9999).high
gap

# %% [markdown]
# Use the plot to understand the bound, not to choose it: the lowest of several 95% bounds is no
# longer a 95% bound. Note too that a large bound does not prove a plan bad. It only fails to prove
# it good.
#
# ## Two stages, with recourse
#
# Two clinics book appointment slots before they know the demand, at 31 each. Once the demand is
# known, each patient who is seen brings in 53, and a patient can be sent to the other clinic for 12.
#
# The clinics and prices are invented. The demand is built from real counts of visits to a doctor, in
# the RAND Health Insurance Experiment, which ships with `statsmodels`. A period's demand adds up
# the visits of 12 random people in the north, and of 6 in the south. The counts are strongly skewed.

# %%
visits = randhie.load_pandas().data["mdvis"].to_numpy()
panels = {"north": 12, "south": 6}
periods = pd.DataFrame({name: rng.choice(visits, (1000, m)).sum(1) for name, m in panels.items()})
records = pd.read_csv(csv_file(periods, 150))

# %% [markdown]
# Only `slots` is named as the decision. Every other variable, here `seen`, is *recourse*: it is
# chosen anew in each scenario, after the demand is known. This model maximises, so the certificate
# speaks of profit.


# %%
def clinics(slots, slot_size=1):
    demand = cp.Parameter(2)
    seen = cp.Variable((2, 2), nonneg=True)  # seen[i, j]: at clinic i, from district j
    sent = seen[0, 1] + seen[1, 0]
    profit = 53 * cp.sum(seen) - 12 * sent - 31 * slot_size * cp.sum(slots)
    limits = [cp.sum(seen, axis=1) <= slot_size * slots, cp.sum(seen, axis=0) <= demand, slots >= 0]
    one_period = cp.Problem(cp.Maximize(profit), limits)
    return cb.StochasticProgram(one_period, decision=slots, random={demand: ["north", "south"]})


booking = clinics(cp.Variable(2))
plan = cb.certify(records, booking, rng=rng, progress=False)
plan

# %% [markdown]
# Again we can look at the truth. A 95% statement may miss it now and then, so the assertions use the
# same certificate restated at 99.99%.


# %%
def check(certificate, program):
    best = program.solve(periods).value
    attained = program.costs(periods, certificate.decision).mean()
    sure = certificate.at(0.9999)
    assert sure.optimal_value.low <= attained <= best + 1e-6 <= sure.optimal_value.high
    assert best - attained <= sure.gap.high + 1e-6
    print(f"Best possible profit {best:.1f}; this plan's {attained:.1f}.")


check(plan, booking)

# %% [markdown]
# ## Whole numbers
#
# Now slots come only in shifts of eight. We declare the decision an integer, and nothing else
# changes. Each bag is now a small mixed-integer program, so the call is slower.

# %%
rota = clinics(cp.Variable(2, integer=True), slot_size=8)
shifts = cb.certify(records, rota, rng=rng, progress=False)
assert np.array_equal(shifts.decision, np.round(shifts.decision))
shifts

# %%
check(shifts, rota)

# %% [markdown]
# For a hard integer model, pass a limit to the solver, as in
# `StochasticProgram(..., mip_rel_gap=0.01)` or `time_limit=5`. A bag that is stopped early
# contributes the solver's dual bound, which can only be more optimistic than its optimum, so the
# bound stays valid. `n_jobs=-1` spreads the bags over all cores, and a progress bar appears by
# itself unless `progress=False`.
#
# ## Before you paste in your own
#
# - **Are the rows independent draws from the future that you care about?** Trends, seasons and
#   repeated customers all break this, and the bounds are then too bold.
# - **Is there always a recourse?** If some scenario can make a plan infeasible, no sample can
#   certify that plan. Give the shortfall a price.
# - **Could a rare scenario dominate the cost?** No method sees an event that is not in the file.
# - **Are there enough rows?** Coverage has been simulated from 50 rows up.
#
# ## What was and was not shown
#
# The portfolio's coverage is simulation evidence, on one real population. The two clinic models were
# each checked on a single file, which would expose a gross error but does not measure coverage.
# [Comparing bounds](13_comparing_bounds.ipynb) explains the default method, says what is proved
# about it, and measures it against its rivals.
