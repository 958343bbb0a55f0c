"""How far apart two samples of feature vectors are: the kernel distance, and a classifier's accuracy."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ...core.geometry.transforms import Array

FEWEST = 5


@dataclass(frozen=True, eq=False)
class Features:
    """Each vector has the number of its picture, that of its scene, and a value for each kind of stratum."""

    vectors: Array
    pictures: Array
    scenes: Array
    strata: Mapping[str, Array]

    def __getitem__(self, chosen: Array) -> "Features":
        strata = {kind: values[chosen] for kind, values in self.strata.items()}
        return Features(self.vectors[chosen], self.pictures[chosen], self.scenes[chosen], strata)


@dataclass(frozen=True, eq=False)
class Pairing:
    """What two sets need to be compared: each side's `resampling_weights`, and which pictures show the same view."""

    real_weights: Array
    other_weights: Array
    same_view: Array


def kernel_width(real: Features) -> float:
    """The median squared distance among the real vectors, so that all candidates are measured alike."""
    apart = real.scenes[:, None] != real.scenes
    return max(float(np.median(_squared_distances(real, real)[apart])), 1e-6) if apart.any() else 1.0


def kernel_distance(real: Features, other: Features, pairing: Pairing, width: float) -> Array:
    """The unbiased squared MMD under a Gaussian kernel, for each resample. 0 is equal, give or take chance.

    Pairs from one scene, or of one view, are left out: they are alike whatever the two sources are.
    """

    def mean_kernel(one: Features, two: Features, apart: Array, left: Array, right: Array) -> Array:
        kernel = np.exp(-_squared_distances(one, two) / width) * apart
        with np.errstate(invalid="ignore"):
            return (left * (kernel @ right)).sum(axis=0) / (left * (apart.astype(np.float32) @ right)).sum(axis=0)

    sides = (real, pairing.real_weights[real.scenes]), (other, pairing.other_weights[other.scenes])
    within = sum(
        mean_kernel(side, side, side.scenes[:, None] != side.scenes, weights, weights) for side, weights in sides
    )
    apart = ~pairing.same_view[real.pictures][:, other.pictures]
    return within - 2 * mean_kernel(real, other, apart, sides[0][1], sides[1][1])


def by_stratum(real: Features, other: Features, kind: str, pairing: Pairing, width: float) -> dict[str, Array]:
    """Like against like, for the strata that both sides have enough of."""
    distances = {}
    for name in np.intersect1d(real.strata[kind], other.strata[kind]):
        one, two = (side[side.strata[kind] == name] for side in (real, other))
        if min(len(set(one.scenes)), len(set(two.scenes))) >= FEWEST:
            distances[str(name)] = kernel_distance(one, two, pairing, width)
    return distances


def separability(real: Features, other: Features) -> float | None:
    """A linear classifier's balanced accuracy on scenes that it has not seen. 0.5 is chance."""
    from sklearn.linear_model import RidgeClassifier
    from sklearn.model_selection import PredefinedSplit, cross_val_score

    scenes = [np.unique(side.scenes, return_inverse=True)[1] for side in (real, other)]
    if min(numbers.max() + 1 for numbers in scenes) < FEWEST:
        return None
    is_real = np.repeat([1, 0], [len(real.vectors), len(other.vectors)])
    folds, vectors = PredefinedSplit(np.concatenate(scenes) % FEWEST), np.vstack([real.vectors, other.vectors])
    classifier = RidgeClassifier(class_weight="balanced")
    return float(cross_val_score(classifier, vectors, is_real, cv=folds, scoring="balanced_accuracy").mean())


def _squared_distances(one: Features, two: Features) -> Array:
    lengths = (one.vectors**2).sum(axis=1)[:, None] + (two.vectors**2).sum(axis=1)
    return np.maximum(lengths - 2 * one.vectors @ two.vectors.T, 0)
