"""1 - mAP50 = 10^b * N^g: how the error falls with the number of images, and how many a goal needs."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import stats

from .intervals import TAIL

FEWEST_SIZES = 3
FURTHEST_FACTOR = 30
SMALLEST_ERROR = 0.002  # a perfect score has no logarithm


def fit_power_law(sizes: Sequence[int], scores: Sequence[float], goal: float) -> dict[str, Any]:
    """`needed` is None where the data cannot tell, and `reason` then says why."""
    result: dict[str, Any] = dict.fromkeys(
        ("b", "g", "b_interval", "g_interval", "needed", "needed_interval", "reason")
    )
    if len(set(sizes)) < FEWEST_SIZES:
        return result | {"reason": f"it takes {FEWEST_SIZES} sizes or more"}
    x, y = np.log10(sizes), np.log10(np.maximum(1 - np.array(scores), SMALLEST_ERROR))
    (slope, intercept), unscaled = np.polyfit(x, y, 1, cov="unscaled")
    freedom = len(x) - 2
    # Scaled so that the root of a variance is the half-width of its interval.
    covariance = unscaled * np.sum((y - intercept - slope * x) ** 2) / freedom * stats.t.ppf(1 - TAIL, freedom) ** 2
    for name, value, half in zip("gb", (slope, intercept), np.sqrt(np.diag(covariance)), strict=True):
        result |= {name: float(value), f"{name}_interval": [float(value - half), float(value + half)]}
    if all(score >= goal for score in scores):
        return result | {"needed": min(sizes), "needed_interval": [0, min(sizes)]}
    if result["g_interval"][1] > -1e-9:
        return result | {"reason": "more images have not clearly helped"}
    # Fieller's interval: the sizes at which the line's interval holds the goal.
    offset = intercept - np.log10(1 - goal)
    quadratic = slope**2 - covariance[0, 0], 2 * (slope * offset - covariance[0, 1]), offset**2 - covariance[1, 1]
    low, high = np.sort(np.roots(quadratic).real)
    if high > np.log10(FURTHEST_FACTOR * max(sizes)):
        return result | {"reason": f"it may take over {FURTHEST_FACTOR} times the most that was tried"}
    needed, least, most = (max(int(np.ceil(10**value - 1e-6)), 1) for value in (-offset / slope, low, high))
    return result | {"needed": needed, "needed_interval": [least, most]}
