"""The data and the rival tests for the kernel studies. Each rival is written from its definition.

MMD-FUSE and MMDAgg use the default kernels and bandwidths of their authors' packages, `mmdfuse`
and `mmdagg`. A family takes a generator and returns two samples.
"""

from functools import cache

import numpy as np
from scipy import special
from scipy.spatial.distance import cdist

from cheapboot import kernel_test
from cheapboot.stability.kernel.printed import default_bandwidths

LEVEL = 0.05


def blobs(rng, n=200):
    """A 3 × 3 grid of round blobs, against the same grid with the blobs tilted."""
    tilts = np.array([-20, -22, -24, -26, 0, 20, 22, 24, 26]) / 30

    def draw(correlations):
        blob, (u, v) = rng.integers(9, size=n), rng.normal(0, np.sqrt(0.03), (2, n))
        rho = correlations[blob]
        return np.c_[blob // 3 + u, blob % 3 + rho * u + np.sqrt(1 - rho**2) * v]

    return draw(0 * tilts), draw(tilts)


@cache
def _digits():
    from sklearn.datasets import load_digits

    return load_digits(return_X_y=True)


def digits(rng, n=100):
    """scikit-learn's handwritten digits, against the same without 6 and 8."""
    images, labels = _digits()
    return rng.choice(images, n), rng.choice(images[~np.isin(labels, (6, 8))], n)


def _changed(draw, change, m=100, n=100):
    """A family: m rows from ``draw(rng, rows)``, and n more passed through `change`."""
    return lambda rng: (draw(rng, m), change(draw(rng, n)))


def _normal(d):
    return lambda rng, n: rng.normal(size=(n, d))


def _units(rng, n):
    return rng.normal(size=(n, 4)) * [1e4, 1, 1e-3, 10] + [1e9, 0, 0, 0]


MAIN = {
    "blobs": blobs,
    "variance": _changed(_normal(10), lambda y: 1.12 * y),
    "mean": _changed(_normal(10), lambda y: y + 0.15),
    "digits": digits,
}
FURTHER = {
    "shift in one dimension": _changed(_normal(1), lambda y: y + 0.35),
    "sparse shift": _changed(_normal(50), lambda y: y + 0.45 * (np.arange(50) < 2)),
    "heavy tails": _changed(lambda rng, n: rng.standard_t(1.5, (n, 8)), lambda y: y + 0.25),
    "unequal sizes": _changed(_normal(3), lambda y: 1.3 * y, 170, 30),
    "shape": _changed(_normal(3), lambda y: np.sqrt(12) * (special.ndtr(y) - 0.5)),
    "correlation": _changed(_normal(5), lambda y: (y + 0.4 * np.roll(y, 1, 1)) / np.sqrt(1.16)),
    "mixture": _changed(_normal(5), lambda y: np.where(y[:, :1] > 1, 0.3 * y + 1, y)),
    "counts": lambda rng: (rng.poisson(0.5, (100, 10)), rng.poisson(0.62, (100, 10))),
    "mixed units": _changed(_units, lambda y: y + np.array([0, 0, 5e-4, 0])),
}
FAMILIES = MAIN | FURTHER


def _pvalue(statistics):
    return np.mean(statistics >= statistics[0] - 1e-6 * np.abs(statistics).max())


def _labellings(m, n, n_resamples, rng):
    """Columns of ones for x and zeros for y. The first is the truth."""
    truth = np.arange(m + n) < m
    shuffled = rng.permuted(np.tile(truth.astype(int), (n_resamples, 1)), axis=1)
    return np.vstack([truth, shuffled]).T.astype(np.float32)


def _gram(exponent):
    """A kernel matrix with its diagonal removed."""
    matrix = np.exp(np.maximum(exponent, -60).astype(np.float32))
    np.fill_diagonal(matrix, 0)
    return matrix


def _mmd(matrix, labels):
    """The unbiased squared MMD under each labelling."""
    m = int(labels[:, 0].sum())
    n, rows = len(labels) - m, matrix.sum(axis=0)
    xx, to_x = np.einsum("ir,ir->r", labels, matrix @ labels).astype(float), rows @ labels
    yy = rows.sum() - 2 * to_x + xx
    return xx / (m * (m - 1)) + yy / (n * (n - 1)) - 2 * (to_x - xx) / (m * n)


def _fold(matrix):
    n = len(matrix) // 2
    return matrix[:n, :n] + matrix[n:, n:] - matrix[:n, n:] - matrix[n:, :n]


def median_heuristic(x, y, rng, n_resamples, bandwidth=None):
    """One Gaussian kernel, as wide as the median distance unless a bandwidth is given."""
    squares = cdist(*[np.vstack([x, y])] * 2, "sqeuclidean")
    width = np.median(squares[squares > 0]) if bandwidth is None else bandwidth**2
    return _pvalue(
        _mmd(_gram(-squares / (2 * width)), _labellings(len(x), len(y), n_resamples, rng))
    )


def split_sample(x, y, rng, n_resamples):
    """Half the pairs choose the bandwidth with the greatest MMD² / sd, and the rest test it."""
    n = min(len(x), len(y)) // 2
    pooled = np.vstack([x[:n], y[:n]])
    squares = cdist(pooled, pooled, "sqeuclidean")

    def criterion(bandwidth):
        h = _fold(np.exp(-squares / (2 * bandwidth**2)))
        return (h.sum() - h.trace()) / (n * (n - 1)) / np.sqrt(4 * h.mean(axis=1).var() + 1e-8)

    best = max(default_bandwidths(pooled), key=criterion)
    return median_heuristic(x[n:], y[n:], rng, n_resamples, best)


def mmd_fuse(x, y, rng, n_resamples):
    """A soft maximum of 20 normalised MMDs: its p-values at two temperatures.

    With n rows in the smaller sample, the package documents λ = √(n(n − 1)), and its code
    multiplies by that once more.
    """
    pooled, labels = np.vstack([x, y]), _labellings(len(x), len(y), n_resamples, rng)
    pairs, scores = min(len(x), len(y)) * (min(len(x), len(y)) - 1), []
    for metric, power, factor in (("cityblock", 1, np.sqrt(2)), ("euclidean", 2, 0.5)):
        distance = cdist(pooled, pooled, metric)
        low, high = np.quantile(distance[distance > 0], [0.05, 0.95])
        for bandwidth in np.linspace(low / 2, 2 * high, 10):
            matrix = _gram(-factor / bandwidth**power * distance**power)
            scores.append(pairs * _mmd(matrix, labels) / np.linalg.norm(matrix))
    return [_pvalue(special.logsumexp(t * np.array(scores), axis=0)) for t in (np.sqrt(pairs), 1)]


def mmd_agg(x, y, rng, n_resamples):
    """The least of 20 kernels' p-values, calibrated on as many resamples again."""
    pooled, statistics, paired = np.vstack([x, y]), [], len(x) == len(y)
    if paired:
        draws = rng.choice(np.float32([-1, 1]), (len(x), 2 * n_resamples + 1))
        draws[:, 0] = 1
    else:
        draws = _labellings(len(x), len(y), 2 * n_resamples, rng)
    for metric, power in (("cityblock", 1), ("euclidean", 2)):
        distance = cdist(pooled, pooled, metric)
        across = distance[: len(x), len(x) :]
        low = across.min() if across.min() >= 0.1 else max(np.quantile(across, 0.05), 0.1)
        for bandwidth in np.geomspace(low / 2, 2 * max(across.max(), 0.3), 10):
            matrix = _gram(-((distance / bandwidth) ** power))
            if paired:
                np.fill_diagonal(h := _fold(matrix), 0)
            statistics.append(np.vecdot(draws.T, (h @ draws).T) if paired else _mmd(matrix, draws))
    beaten = [  # for the data and for each resample of the second half
        np.searchsorted(np.sort(s[: n_resamples + 1]), np.r_[s[0], s[n_resamples + 1 :]])
        for s in statistics
    ]
    most = np.max(beaten, axis=0)
    return np.mean(most[1:] >= most[0])


def pvalues(x, y, rng, n_resamples):
    """Every test's p-value for one data set."""
    options, n = {"n_resamples": n_resamples, "rng": rng, "progress": False}, min(len(x), len(y))
    coded, documented = mmd_fuse(x, y, rng, n_resamples)
    return {
        "default": kernel_test(x, y, **options).pvalue,
        "MMD-FUSE": coded,
        "MMD-FUSE, softer": documented,
        "MMDAgg": mmd_agg(x, y, rng, n_resamples),
        "median heuristic": median_heuristic(x, y, rng, n_resamples),
        "split sample": split_sample(x, y, rng, n_resamples),
        "as printed": kernel_test(x[:n], y[:n], method="as-printed", **options).pvalue,
    }


def rejection_rate(values):
    """How often p-values reject, with the exact 95% interval."""
    from cheapboot.experiments.coverage import proportion

    rates = proportion(np.sum(np.asarray(values) <= LEVEL), len(values))
    return dict(zip(("rate", "rate_low", "rate_high"), rates, strict=True))


def error_bars(rows):
    return [rows["rate"] - rows["rate_low"], rows["rate_high"] - rows["rate"]]
