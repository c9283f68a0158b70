"""kernel_test against literal slow versions, and on the inputs that users bring."""

import itertools
import json
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special
from scipy.spatial.distance import cdist

from cheapboot import kernel_test
from cheapboot.experiments.checks import at_least, rate_error
from cheapboot.stability.kernel import kernels, permutation, printed

METHODS = ["permutation", "as-printed"]


def gaussian(bandwidth):
    return lambda a, b: np.exp(-cdist(a, b, "sqeuclidean") / (2 * bandwidth**2))


def polynomial(a, b):
    return (1 + a @ b.T) ** 2


def samples(m, n, d=3, seed=0):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(m, d)), rng.normal(0.1, 1.1, size=(n, d))


def literal_printed(x, y, functions, beta, regularization):
    n, mmd, criterion = len(x), [], []
    for k in functions:
        h = k(x, x) + k(y, y) - k(x, y) - k(y, x)
        variance = 4 / n**3 * np.sum(h.sum(axis=1) ** 2) - 4 / n**4 * h.sum() ** 2
        mmd.append(h.mean())
        criterion.append(h.mean() / (variance + regularization))
    weights = special.softmax(beta * np.array(criterion))
    return weights @ mmd, weights


def literal_mmd(matrix, in_x):
    """The unbiased squared MMD."""
    within = [matrix[np.ix_(side, side)] for side in (in_x, ~in_x)]
    means = [(k.sum() - k.trace()) / (len(k) * (len(k) - 1)) for k in within]
    return sum(means) - 2 * matrix[np.ix_(in_x, ~in_x)].mean()


@pytest.mark.parametrize("block", [4, 256])
def test_printed_form_equals_resampling_and_recomputing(block, monkeypatch):
    monkeypatch.setattr(printed, "BLOCK", block)
    (x, y), n = samples(13, 13), 13
    options = {"beta": 0.7, "regularization": 0.05, "n_resamples": 30, "rng": 1}
    result = kernel_test(x, y, method="as-printed", kernels=[0.5, polynomial, 2], **options)
    functions = [gaussian(0.5), polynomial, gaussian(2)]
    statistic, weights = literal_printed(x, y, functions, 0.7, 0.05)
    pooled, draws = np.vstack([x, y]), np.random.default_rng(1).integers(2 * n, size=(30, n))
    replicates = [
        literal_printed(pooled[draw], pooled[(draw + n) % (2 * n)], functions, 0.7, 0.05)[0]
        for draw in draws
    ]
    assert result.statistic == pytest.approx(statistic)
    assert result.weights == pytest.approx(weights)
    assert result.replicates == pytest.approx(replicates)
    assert result.pvalue == (1 + np.sum(np.array(replicates) >= statistic)) / 31


@pytest.mark.parametrize(("m", "n"), [(2, 2), (4, 4), (3, 6)])
def test_scores_are_the_mmd_standardised_over_every_split(m, n, monkeypatch):
    monkeypatch.setattr(permutation, "BLOCK", 4)
    pooled = np.vstack(samples(m, n))
    splits = [np.isin(range(m + n), c) for c in itertools.combinations(range(m + n), m)]
    labels = permutation.Labels(np.arange(m + n)[None], np.where(splits, 1, -1).T)
    ratios, dof, _ = permutation.kernel_ratios(kernels.given_kernels(pooled, [1.5]), labels)
    mmd = np.array([literal_mmd(gaussian(1.5)(pooled, pooled), split) for split in splits])
    assert (ratios[0] - 1) * np.sqrt(dof / 2) == pytest.approx(mmd / mmd.std())


def test_swaps_give_the_scores_of_the_labellings_that_they_stand_for():
    pooled = np.vstack(samples(260, 260))
    in_x = np.arange(520) < 260
    swaps = permutation.relabel(in_x, 20, np.random.default_rng(0))
    assert len(swaps.members) == 2
    signs = np.empty((520, 21), np.int8)
    signs[swaps.members] = [swaps.signs, -swaps.signs]
    assert np.array_equal(signs[:, 0] > 0, in_x)
    plain = permutation.Labels(np.arange(520)[None], signs)
    groups, features = kernels.default_kernels(pooled)
    folded, unfolded = (permutation.kernel_ratios(groups, each)[0] for each in (swaps, plain))
    assert np.array_equal(folded, unfolded)
    assert swaps.sums(features["spread"]) == pytest.approx(plain.sums(features["spread"]))


def test_float32_tiles_lose_nothing_at_the_largest_block():
    assert kernels.LEVELS * permutation.BLOCK <= 2**24
    pooled = np.random.default_rng(0).standard_cauchy((300, 2))
    everything = np.arange(300)
    for ladder in kernels.default_kernels(pooled)[0]:
        laplace = ladder.shape == "Laplace"
        distance = cdist(ladder.points, ladder.points, "cityblock" if laplace else "sqeuclidean")
        for h, tile in zip(ladder.bandwidths, ladder.tiles(everything, everything), strict=True):
            exact = np.exp(-distance / (h if laplace else 2 * h**2))
            assert np.array_equal(tile, np.round(tile))
            assert np.abs(tile - kernels.LEVELS * exact).max() < 0.51


@pytest.mark.parametrize("sizes", [(70, 45), (260, 260)])
@pytest.mark.parametrize("chosen", [None, [1.0, polynomial]])
def test_the_block_size_does_not_matter(sizes, chosen, monkeypatch):
    x, y = samples(*sizes)
    whole = kernel_test(x, y, kernels=chosen, n_resamples=99, rng=0)
    monkeypatch.setattr(permutation, "BLOCK", 38)
    parts = kernel_test(x, y, kernels=chosen, n_resamples=99, rng=0)
    assert parts.pvalue == whole.pvalue
    assert parts.replicates == pytest.approx(whole.replicates, rel=1e-10)


@pytest.mark.parametrize("chosen", [None, [0.7]])
@pytest.mark.parametrize(
    ("m", "n", "ones"),
    [(20, 20, (4, 1)), (300, 200, (2, 0)), (400, 400, (3, 1)), (900, 60, (0, 1))],
)
def test_tied_statistics_count_against_rejection(m, n, ones, chosen):
    """With two values, the statistic depends only on how many ones x has."""
    x, y = 0.1 + 0.2 * (np.arange(m) < ones[0]), 0.1 + 0.2 * (np.arange(n) < ones[1])
    result = kernel_test(x, y, kernels=chosen, n_resamples=299, rng=0)
    values = np.sort(np.r_[result.statistic, result.replicates])
    assert np.sum(np.diff(values) > 1e-9 * (1 + np.abs(values[1:]))) <= sum(ones)
    tied = np.isclose(values, result.statistic, rtol=1e-5)
    assert tied.sum() > 5
    assert result.pvalue == np.mean(tied | (values > result.statistic))


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("n", [2, 30, 260])
def test_identical_and_constant_samples(method, n):
    x, _ = samples(n, n)
    assert kernel_test(x, x, method=method, n_resamples=99, rng=0).pvalue == 1
    assert kernel_test(0 * x + 0.1, 0 * x + 0.1, method=method, n_resamples=99, rng=0).pvalue == 1


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("gap", [10, 1e9])
def test_far_apart_gives_the_least_pvalue(method, gap):
    x, y = samples(40, 40)
    result = kernel_test(x, y + gap, method=method, n_resamples=199, rng=0)
    assert result.pvalue == 1 / 200
    assert "the least" in repr(result)


@settings(derandomize=True, deadline=None, max_examples=20)
@given(st.integers(2, 40), st.integers(2, 40), st.integers(1, 50), st.booleans())
def test_units_origins_and_row_order_do_not_matter(m, n, d, tied):
    x, y = (np.round(s * (1 if tied else 1024)) for s in samples(m, n, d, seed=m * n))
    unit = 2.0 ** np.random.default_rng(d).integers(-200, 200, d) * 3
    clean = kernel_test(x, y, n_resamples=49, rng=0)
    moved = kernel_test((x[::-1] + 1e9) * unit, (y + 1e9) * unit, n_resamples=49, rng=0)
    assert moved.statistic == pytest.approx(clean.statistic)
    assert moved.pvalue == clean.pvalue
    assert clean.weights.sum() == pytest.approx(1)
    assert len(clean.weights) == len(clean.kernels)


@pytest.mark.parametrize(("m", "n", "d"), [(10, 10, 1), (5, 40, 30)])
def test_level_with_ties_and_sorted_rows(m, n, d):
    rng = np.random.default_rng(0)
    pvalues = []
    for _ in range(400):
        x, y = (rng.poisson(0.7, (size, d)) for size in (m, n))
        x, y = (s[np.argsort(s[:, 0])] for s in (x, y))
        pvalues.append(kernel_test(x, y, n_resamples=19, rng=rng, progress=False).pvalue)
    for level in (0.05, 0.5):
        assert at_least(level, np.mean(np.array(pvalues) <= level), rate_error(level, 400))


def test_a_wild_outlier_does_not_hide_a_shift():
    x, y = samples(60, 60)
    x[0] = 1e200
    assert kernel_test(x, y + 1, n_resamples=199, rng=0).pvalue == 1 / 200


def test_frames_are_matched_by_name_and_weights_name_the_column():
    x, y = (pd.DataFrame(s).add_prefix("c") for s in samples(80, 70, 12))
    y["c7"] += 1.5
    clean = kernel_test(x.to_numpy().tolist(), y.to_numpy(), n_resamples=99, rng=0)
    result = kernel_test(x.set_axis([0] * 80), y.iloc[:, ::-1], n_resamples=99, rng=0)
    assert result.statistic == clean.statistic
    single = {k: w for k, w in zip(result.kernels, result.weights, strict=True) if "column" in k}
    assert max(single, key=single.get) == "location of column 'c7'"
    assert json.loads(json.dumps(result.to_dict()))["pvalue"] == result.pvalue
    assert kernel_test(x.c0, y[["c0"]], rng=0).pvalue == kernel_test(x[["c0"]], y.c0, rng=0).pvalue


@pytest.mark.parametrize(("method", "n"), [("permutation", 2400), ("as-printed", 2500)])
def test_no_square_matrix_is_held(method, n, capsys):
    x, y = samples(2500, n)
    tracemalloc.start()
    kernel_test(x, y, method=method, n_resamples=9, rng=0, progress=True)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 * 2500**2  # a quarter of one pooled matrix in float32
    assert "kernel test" in capsys.readouterr().err


X, Y = samples(6, 6)


@pytest.mark.parametrize(
    ("x", "y", "options", "message"),
    [
        (X, Y[:, :2], {}, "differ in dimension: 3 and 2"),
        (X[:1], Y, {}, "x has 1 row"),
        (X, np.where(np.eye(6, 3, 1), np.nan, Y), {}, "y holds 'nan' at row 0, column 1"),
        (["a", "b"], [1, 2], {}, "x holds 'a'"),
        (pd.DataFrame(X, columns=[*"abc"]), pd.DataFrame(Y, columns=[*"abd"]), {}, "do not match"),
        (X, Y, {"method": "wild"}, "method must be one of"),
        (X, Y, {"n_resamples": 0}, "n_resamples"),
        (X, Y, {"beta": 2}, "apply only to"),
        (X, Y[:5], {"method": "as-printed"}, "equal size"),
        (X, Y, {"method": "as-printed", "regularization": 0}, "must be positive"),
        (X, Y, {"method": "as-printed", "beta": np.nan}, "beta must be"),
        (X, Y, {"kernels": []}, "empty"),
        (X, Y, {"kernels": [-1]}, "positive bandwidths"),
        (X, Y, {"kernels": "rbf"}, "positive bandwidths"),
        (X, Y, {"kernels": lambda a, b: 1.0}, "every pair of rows"),
        (X, Y, {"kernels": [1, lambda a, b: np.nan * a @ b.T]}, r"kernels\[1\] returned NaN"),
        (X, Y, {"kernels": lambda a, b: a**2 @ b.T}, "not symmetric"),
    ],
)
def test_bad_input_names_its_cause(x, y, options, message):
    with pytest.raises(ValueError, match=message):
        kernel_test(x, y, **options)
