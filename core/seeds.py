"""Random streams that depend only on what they are for, so any scene can be made alone."""

import zlib
from collections.abc import Mapping

import numpy as np

Random = np.random.Generator


def stream(seed: int, scene: int, name: str, number: int = 0) -> Random:
    key = (scene, zlib.crc32(name.encode()), number)
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=key))


def log_uniform(rng: Random, low: float, high: float) -> float:
    return float(low * (high / low) ** rng.random())


def leaning_low(rng: Random, span: tuple[float, float]) -> float:
    """Half of the draws fall in the lowest quarter of the span."""
    return float(span[0] + (span[1] - span[0]) * rng.random() ** 2)


def by_weight(rng: Random, weights: Mapping[str, float]) -> str:
    fractions = np.array(list(weights.values()))
    return list(weights)[rng.choice(len(fractions), p=fractions / fractions.sum())]


def count_between(rng: Random, span: tuple[int, int]) -> int:
    return int(rng.integers(*span, endpoint=True))
