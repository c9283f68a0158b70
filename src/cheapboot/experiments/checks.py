"""Seeds, and assertions whose tolerance is the Monte Carlo error."""

import os
from typing import Any

import numpy as np

# A correct result strays this many standard errors in one check out of 16,000.
TOLERANCE = 4.0


def notebook_rng(number: int) -> np.random.Generator:
    """The generator for one notebook. Set CHEAPBOOT_SEED to rerun with other random numbers."""
    return np.random.default_rng([int(os.environ.get("CHEAPBOOT_SEED", "0")), number])


def rate_error(rate: Any, trials: Any) -> Any:
    """The standard error of a proportion whose true value is `rate`."""
    return np.sqrt(rate * (1 - rate) / trials)


def mean_error(values: Any) -> Any:
    """The standard error of the mean of independent values, along the first axis."""
    return np.std(values, axis=0, ddof=1) / np.sqrt(len(values))


def agrees(estimate: Any, truth: Any, error: Any) -> bool:
    """Is every estimate within Monte Carlo error of its truth?"""
    return bool(np.all(np.abs(_difference(estimate, truth)) <= TOLERANCE * np.asarray(error)))


def at_least(estimate: Any, floor: Any, error: Any) -> bool:
    """Is no estimate below its floor by more than Monte Carlo error?"""
    return bool(np.all(_difference(estimate, floor) >= -TOLERANCE * np.asarray(error)))


def exceeds(estimate: Any, other: Any, error: Any) -> bool:
    """Is every estimate above the other by more than Monte Carlo error can explain?"""
    return bool(np.all(_difference(estimate, other) > TOLERANCE * np.asarray(error)))


def _difference(a: Any, b: Any) -> Any:
    difference = np.asarray(a, dtype=float) - np.asarray(b, dtype=float)
    if difference.size == 0:
        raise ValueError("there is nothing to compare")
    return difference
