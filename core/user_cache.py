"""Where PartSynth keeps what belongs to no dataset."""

import os
from pathlib import Path

import platformdirs


def user_cache(name: str) -> Path:
    return Path(os.environ.get("PARTSYNTH_CACHE") or platformdirs.user_cache_dir("partsynth", appauthor=False), name)
