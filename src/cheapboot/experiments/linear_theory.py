"""Closed forms for problem (15) of Roy Chowdhury and Lam. Notebooks 02 and 03 derive them.

The cost is -0.05 x + (3 - 2 x) ξ for x in [-1, 1] and a standard normal ξ. A bag's optimum depends
on its rows only through their mean, which is normal, so every moment is that of a folded normal.
"""

from typing import Any

import numpy as np
from scipy import integrate, special

TILT = 0.05  # the expected cost is -TILT * x


def bag_value(mean: Any) -> Any:
    """H_k, the optimum of a bag whose rows have this mean."""
    return 3 * mean - np.abs(TILT + 2 * mean)


def expected_value(k: Any) -> Any:
    """W_k = E H_k. `k` may be an array."""
    return -_folded_mean(TILT, 2 / np.sqrt(k))


def projection(k: int, xi: Any) -> Any:
    """g_k(ξ), the mean of H_k given that one of its rows is `xi`."""
    if k == 1:
        return bag_value(xi)
    return 3 * xi / k - _folded_mean(TILT + 2 * xi / k, 2 * np.sqrt(k - 1) / k)


def sampling_variance(k: int) -> float:
    """k² Var g_k: the limit of n times the variance of the fully bagged estimator."""
    centre = expected_value(k)

    def weighted_square(xi: float) -> float:
        return float((k * (projection(k, xi) - centre)) ** 2 * _density(xi))

    return float(integrate.quad(weighted_square, -12, 12, points=[-TILT / 2])[0])


def bag_variance(k: Any) -> Any:
    """Var H_k. `k` may be an array."""
    return bag_moments(0.0, 1 / np.sqrt(k))[1]


def bag_moments(mean: Any, deviation: Any) -> tuple[Any, Any]:
    """The mean and variance of `bag_value(m)` when m is normal with this mean and deviation."""
    centre, spread = TILT + 2 * mean, 2 * deviation
    folded = _folded_mean(centre, spread)
    # Stein's lemma: Cov(m, |TILT + 2 m|) = Var(m) * 2 E sign(TILT + 2 m).
    covariance = 2 * deviation**2 * special.erf(centre / spread / np.sqrt(2))
    folded_variance = centre**2 + spread**2 - folded**2
    return 3 * mean - folded, 9 * deviation**2 + folded_variance - 6 * covariance


def _folded_mean(mean: Any, deviation: Any) -> Any:
    """E |N(mean, deviation²)|."""
    z = mean / deviation
    return 2 * deviation * _density(z) + mean * special.erf(z / np.sqrt(2))


def _density(z: Any) -> Any:
    return np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi)
