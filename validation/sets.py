"""Pictures with boxes, whichever format they came in."""

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ..core.errors import InputError, suggestion
from ..core.geometry import Array
from ..core.seeds import Random
from ..freecad.partsynth_macros.names import folded
from ..io.images import content_hash

FEWEST_SCENES = 5


@dataclass(frozen=True, slots=True)
class Label:
    """`box` is x, y, width and height in pixels. An `ignored` one is COCO's iscrowd; `outline` its segmentation."""

    class_id: int
    box: tuple[float, ...]
    area: float
    ignored: bool = False
    visible: float | None = None
    outline: Any = None


@dataclass(frozen=True, slots=True)
class Sample:
    """`size` is width and height. Pictures of one `scene` are not independent."""

    id: int | str
    path: Path
    size: tuple[int, int]
    scene: str
    labels: tuple[Label, ...] = ()
    rendered: bool = False

    @property
    def objects(self) -> list[Label]:
        return [label for label in self.labels if not label.ignored]


@dataclass(frozen=True)
class ImageSet:
    """Without `classes`, the pictures are unlabelled rather than empty."""

    origin: Path
    classes: Mapping[int, str]
    samples: Sequence[Sample]

    @cached_property
    def hash(self) -> str:
        """Of the pictures' bytes and the labels, so it survives moving and renaming."""
        digest = hashlib.sha256(json.dumps(list(self.classes.items())).encode())
        for sample in self.samples:
            labels = [(label.class_id, label.box, label.area, label.ignored, label.visible) for label in sample.labels]
            digest.update(json.dumps([content_hash(sample.path), labels]).encode())
        return digest.hexdigest()

    @property
    def used_classes(self) -> dict[int, str]:
        used = {label.class_id for sample in self.samples for label in sample.objects}
        return {number: name for number, name in self.classes.items() if number in used}

    def holding(self, samples: Iterable[Sample]) -> "ImageSet":
        return replace(self, samples=list(samples))

    def drawn(self, count: int, rng: Random) -> "ImageSet":
        """Whole scenes in a random order, so that a smaller draw from the same stream is part of a larger one."""
        scenes = numbered_scenes(self.samples)
        order = np.argsort(rng.permutation(len(scenes))[scenes], kind="stable")
        return self.holding(self.samples[index] for index in sorted(order[:count]))

    def with_classes(self, classes: Mapping[int, str], renamed: Mapping[str, str] | None = None) -> "ImageSet":
        """With the ids that `classes` has for the same names. A class that is renamed to nothing is dropped."""
        ids, renames = ids_by_name(classes), {folded(old): new for old, new in (renamed or {}).items()}
        names = {number: renames.get(folded(name), name) for number, name in self.classes.items()}
        for name in (names[number] for number in self.used_classes):
            if name and folded(name) not in ids:
                advice = suggestion(name, classes.values())
                raise InputError(f"{self.origin} has the class '{name}', which the other data lacks. {advice}")
        new = {number: ids[folded(name)] for number, name in names.items() if folded(name) in ids}

        def relabelled(sample: Sample) -> Sample:
            kept = (label for label in sample.labels if label.class_id in new)
            return replace(sample, labels=tuple(replace(label, class_id=new[label.class_id]) for label in kept))

        return ImageSet(self.origin, classes, list(map(relabelled, self.samples)))


def ids_by_name(classes: Mapping[int, str]) -> dict[str, int]:
    return {folded(name): number for number, name in classes.items()}


def checked_classes(pairs: Iterable[tuple[int, str]], origin: Path) -> dict[int, str]:
    classes, names = dict[int, str](), set[str]()
    for number, name in pairs:
        if not (name := " ".join(name.replace("\0", " ").split())):
            raise InputError(f"{origin}: class {number} has no name.")
        if number in classes or folded(name) in names:
            raise InputError(f"{origin} lists the class '{name}', or its id {number}, twice.")
        classes[number] = name
        names.add(folded(name))
    if not classes:
        raise InputError(f"{origin} lists no classes.")
    return classes


def joined(sets: Sequence[ImageSet]) -> ImageSet:
    """One set with the classes of all, matched by name. Its pictures are numbered anew."""
    if len(sets) == 1:
        return sets[0]
    classes = dict(sets[0].classes)
    for part in sets[1:]:
        known = ids_by_name(classes)
        further = (name for name in part.classes.values() if folded(name) not in known)
        classes |= enumerate(further, start=max(classes, default=0) + 1)
    samples = (sample for part in sets for sample in part.with_classes(classes).samples)
    return ImageSet(sets[0].origin, classes, [replace(sample, id=number) for number, sample in enumerate(samples)])


def scene_name(path: Path, labels_file: Path, stated: object = None) -> str:
    """Roboflow names its augmented copies of one photograph NAME.rf.HASH."""
    return str(path).partition(".rf.")[0] if stated is None else f"{labels_file}#{stated}"


def numbered_scenes(samples: Sequence[Sample]) -> Array:
    """Each picture's scene, from 0. Too few scenes cannot be resampled or split, so each picture then is one."""
    numbers: dict[str, int] = {}
    scenes = np.array([numbers.setdefault(sample.scene, len(numbers)) for sample in samples], int)
    return scenes if len(numbers) >= FEWEST_SCENES else np.arange(len(samples))
