from itertools import product

import numpy as np
import pandas as pd
import pytest

from cheapboot import centered_bootstrap, smooth_distance
from cheapboot.experiments.checks import agrees, rate_error

ROWS = np.array([0.1, 0.2, 0.4, 0.9])


@pytest.mark.parametrize("alternative", ["less", "greater", "two-sided"])
def test_pvalues_match_enumeration_with_ties(alternative):
    """In whole tenths, the centred rows are 0, 1, 3, 8 and the observed total is 16."""
    totals = np.array([sum(rows) for rows in product([0, 1, 3, 8], repeat=4)])
    less, greater = np.mean(totals <= 16), np.mean(totals >= 16)
    exact = {"less": less, "greater": greater, "two-sided": 2 * greater}[alternative]
    found = centered_bootstrap(ROWS, np.sum, 0.3, alternative=alternative, vectorized=True, rng=0)
    sides = 2 if alternative == "two-sided" else 1
    assert agrees(found.pvalue, exact, sides * rate_error(exact / sides, 9999))


def test_a_pvalue_is_never_zero():
    found = centered_bootstrap(ROWS, np.mean, -9, alternative="greater", n_resamples=99, rng=0)
    assert found.pvalue == 0.01
    assert "p-value is 0.01" in repr(found)


def test_replicates_ignore_the_sample_mean_and_act_as_an_array():
    a, b = (centered_bootstrap(ROWS + c, np.max, 2, n_resamples=50, rng=0) for c in (0, 7))
    assert np.asarray(a) == pytest.approx(b.replicates)
    assert smooth_distance(a, b).high < 1e-12
    assert b.statistic == pytest.approx(7.9)


def test_means_are_matched_to_columns_by_name():
    frame = pd.DataFrame({"a": [1, 2, 6], "b": [0, 5, 7]}, index=[3, 3, 1])
    options = {"n_resamples": 20, "rng": 0}
    plain = centered_bootstrap(frame.to_numpy(), lambda x: x[:, 0] @ x[:, 1], [1, 2], **options)
    for mean in ({"b": 2, "a": 1}, pd.Series({"b": 2, "a": 1})):
        named = centered_bootstrap(frame, lambda x: x["a"] @ x["b"], mean, **options)
        assert named.replicates == pytest.approx(plain.replicates)
    with pytest.raises(ValueError, match="column 'b'"):
        centered_bootstrap(frame, np.sum, {"a": 1})


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"mean": [0, 0]}, "shape"),
        ({"mean": np.nan}, "mean holds"),
        ({"data": [1]}, "at least 2"),
        ({"statistic": np.sort}, "one number"),
        ({"alternative": "bigger"}, "alternative"),
        ({"n_resamples": 0}, "n_resamples"),
    ],
)
def test_bad_input(change, message):
    with pytest.raises(ValueError, match=message):
        centered_bootstrap(**{"data": ROWS, "statistic": np.mean, "mean": 0} | change)
