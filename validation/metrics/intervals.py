"""95% intervals."""

from collections.abc import Sequence

import numpy as np
from scipy import stats

from ...core.geometry.transforms import Array

TAIL = 0.025
RESAMPLES = 400

Interval = list[float]


def resampling_weights(units: int, seed: int = 0) -> Array:
    """How often each unit is drawn, one column for each resample. Column 0 is the data as it is."""
    draws = np.random.default_rng(seed).multinomial(units, np.full(units, 1 / units), RESAMPLES)
    return np.ascontiguousarray(np.vstack([np.ones(units), draws]).T, np.float32)


def bootstrap_interval(values: Array, units: int) -> Interval | None:
    """From a measure under `resampling_weights`. The percentiles are widened as Student's t is for few units."""
    resampled = values[1:][np.isfinite(values[1:])]
    if units < 2 or not len(resampled):
        return None
    tail = stats.norm.cdf(np.sqrt(units / (units - 1)) * stats.t.ppf(TAIL, units - 1))
    low, high = np.quantile(resampled, [tail, 1 - tail], method="weibull")
    # Where every resample agrees, as at 0 or 1, resampling has learnt nothing about the uncertainty.
    return [float(min(low, values[0])), float(max(high, values[0]))] if high > low else None


def fraction_interval(hits: float, total: float, resampled: Interval | None) -> Interval:
    """Never narrower than the exact binomial interval: resampling 20 of 20 would claim that none is ever missed."""
    low = stats.beta.ppf(TAIL, hits, total - hits + 1) if hits > 0 else 0
    high = stats.beta.ppf(1 - TAIL, hits + 1, total - hits) if hits < total else 1
    ends = [low, high, *(resampled or ())]
    return [float(min(ends)), float(max(ends))]


def difference_interval(one: Sequence[float], other: Sequence[float]) -> Interval | None:
    """Welch's, for the difference of two mean scores over seeds."""
    if min(len(one), len(other)) < 2:
        return None
    variances = np.array([np.var(values, ddof=1) / len(values) for values in (one, other)])
    if not variances.any():
        return None
    freedom = variances.sum() ** 2 / (variances**2 / [len(one) - 1, len(other) - 1]).sum()
    ends = stats.t.interval(1 - 2 * TAIL, freedom, np.mean(one) - np.mean(other), variances.sum() ** 0.5)
    return np.clip(ends, -1, 1).tolist()
