"""Random streams that depend only on what they are for, so any scene can be made alone."""

import zlib

import numpy as np

Random = np.random.Generator


def stream(seed: int, scene: int, name: str, view: int = 0) -> Random:
    key = (scene, zlib.crc32(name.encode()), view)
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=key))


def log_uniform(rng: Random, low: float, high: float) -> float:
    return float(low * (high / low) ** rng.random())


def count_between(rng: Random, span: tuple[int, int]) -> int:
    return int(rng.integers(*span, endpoint=True))
