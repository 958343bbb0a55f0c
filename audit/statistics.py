"""Counts and histograms of a dataset, gathered image by image."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

SIZE_EDGES_PX = [0, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256, 384, 512, 768]
SMALL_PX = 12
BRIGHTNESS_BINS, VISIBILITY_BINS = 16, 10
POSITION_GRID, VIEWPOINT_GRID = (9, 12), (6, 12)


def _bin(fraction: float, bins: int) -> int:
    return min(max(int(fraction * bins), 0), bins - 1)


class ClassStatistics:
    """Ignore regions count only in `slivers`, and in the visibility histogram."""

    def __init__(self) -> None:
        self.images, self.slivers = 0, 0
        self.by_split: Counter[str] = Counter()
        self.sizes, self.visibility = np.zeros(len(SIZE_EDGES_PX), int), np.zeros(VISIBILITY_BINS, int)
        self.positions, self.viewpoints = np.zeros(POSITION_GRID, int), np.zeros(VIEWPOINT_GRID, int)
        self.small = 0

    @property
    def instances(self) -> int:
        return self.by_split.total()

    def add(self, instance: Mapping[str, Any], split: str, picture_size: Iterable[int] | None) -> None:
        x, y, width, height = instance["box"]
        self.small += max(width, height) < SMALL_PX
        if instance["visible"] is not None:
            self.visibility[_bin(instance["visible"], VISIBILITY_BINS)] += 1
        if instance["sliver"]:
            self.slivers += 1
            return
        self.by_split[split] += 1
        self.sizes[sum(edge <= max(width, height) for edge in SIZE_EDGES_PX[1:])] += 1
        if picture_size:
            across, down = picture_size
            row = _bin((y + height / 2) / down, POSITION_GRID[0])
            self.positions[row, _bin((x + width / 2) / across, POSITION_GRID[1])] += 1
        if (camera := instance["camera"]) and any(camera):  # cells of equal area: rows by height, columns by azimuth
            row = _bin((1 - camera[2] / np.linalg.norm(camera)) / 2, VIEWPOINT_GRID[0])
            self.viewpoints[row, _bin(np.arctan2(camera[1], camera[0]) / (2 * np.pi) + 0.5, VIEWPOINT_GRID[1])] += 1

    def as_data(self) -> dict[str, Any]:
        arrays = {name: getattr(self, name).tolist() for name in ("sizes", "visibility", "positions", "viewpoints")}
        return {"images": self.images, "instances": self.instances, "slivers": self.slivers, **arrays}


class Statistics:
    def __init__(self, class_names: Iterable[str]) -> None:
        self.images = 0
        self.splits: Counter[str] = Counter()
        self.brightness = np.zeros(BRIGHTNESS_BINS, int)
        self.classes = defaultdict(ClassStatistics, {name: ClassStatistics() for name in class_names})

    def add(self, entry: Mapping[str, Any]) -> None:
        self.images += 1
        self.splits[entry["split"]] += 1
        if "brightness" in entry:
            self.brightness[_bin(entry["brightness"] / 256, BRIGHTNESS_BINS)] += 1
        for instance in entry["instances"]:
            self.classes[instance["class"]].add(instance, entry["split"], entry.get("size"))
        for name in {instance["class"] for instance in entry["instances"] if not instance["sliver"]}:
            self.classes[name].images += 1
