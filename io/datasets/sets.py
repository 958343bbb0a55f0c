"""The record that every format reads and writes: pictures with boxes, outlines and keypoints."""

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np

from ...core.errors import InputError, suggestion
from ...core.geometry.transforms import Array
from ...core.seeds import Random
from ..images import content_hash
from .class_names import new_names, same_ids, same_names

FEWEST_SCENES = 5
UNSPLIT = "all"
_SPLITS = {"train": "train", "training": "train", "test": "test", "testing": "test"}
_SPLITS |= dict.fromkeys(("val", "valid", "validation"), "val")

Keypoint = tuple[float, float, int]
ABSENT: Keypoint = 0.0, 0.0, 0


@dataclass(frozen=True)
class Skeleton:
    """What a class's keypoints are. `edges` count them from 1, as COCO does; `mirrored` is YOLO's flip_idx."""

    names: tuple[str, ...]
    edges: tuple[tuple[int, ...], ...] = ()
    mirrored: tuple[int, ...] = ()

    @classmethod
    def numbered(cls, count: int) -> "Skeleton":
        return cls(tuple(f"p{index}" for index in range(count)))


@dataclass(frozen=True, slots=True)
class Label:
    """All is in pixels, of which (0, 0) spans 0 to 1. `box` is x, y, width and height.

    An `ignored` label is COCO's iscrowd, `outline` its segmentation (polygons or run lengths), and `keypoints` have its
    visibility. `shape` is what was drawn or asked for, in the words of `files.yolo`. An oriented box is an outline of
    four corners.
    """

    class_id: int
    box: tuple[float, ...]
    area: float
    ignored: bool = False
    visible: float | None = None
    outline: Any = None
    shape: str = "boxes"
    keypoints: tuple[Keypoint, ...] = ()
    skeleton: Skeleton | None = None

    @property
    def is_empty(self) -> bool:
        """Labelling tools leave these after a stray click, or when a mask is rubbed out."""
        return min(self.box[2:]) <= 0


@dataclass(frozen=True, slots=True)
class Sample:
    """`size` is width and height. Pictures of one `scene` are not independent. Only renders have a `procedure`."""

    id: int | str
    path: Path
    size: tuple[int, int]
    scene: str
    labels: tuple[Label, ...] = ()
    procedure: str = ""

    @property
    def objects(self) -> list[Label]:
        return [label for label in self.labels if not label.ignored]


@dataclass(frozen=True)
class ImageSet:
    """Without `classes`, the pictures are unlabelled rather than empty.

    `known_by` is what the files themselves state: the ids of pictures and classes, the order of classes, or only names.
    `notes` are for the user.
    """

    origin: Path
    classes: Mapping[int, str]
    samples: Sequence[Sample]
    known_by: Literal["ids", "order", "names"] = "ids"
    notes: tuple[str, ...] = ()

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
        names = new_names(self.classes, renamed or {})
        new = same_ids(names, classes)
        for number in self.used_classes:
            if (name := names[number]) and number not in new:
                advice = suggestion(name, classes.values())
                raise InputError(f"{self.origin} has the class '{name}', which the other data lacks. {advice}")

        def relabelled(sample: Sample) -> Sample:
            kept = (label for label in sample.labels if label.class_id in new)
            return replace(sample, labels=tuple(replace(label, class_id=new[label.class_id]) for label in kept))

        return replace(self, classes=classes, samples=list(map(relabelled, self.samples)))


def split_of(name: str) -> str:
    """train, val or test, however a tool spells it, or else `UNSPLIT`."""
    return _SPLITS.get(name.lower().rstrip("0123456789"), UNSPLIT)


def joined(sets: Sequence[ImageSet]) -> ImageSet:
    """One set with the classes of all, matched by name. Its pictures are numbered anew."""
    if len(sets) == 1:
        return sets[0]
    classes = dict(sets[0].classes)
    for part in sets[1:]:
        known = same_names(part.classes.values(), classes.values())
        further = (name for name in part.classes.values() if name not in known)
        classes |= enumerate(further, start=max(classes, default=0) + 1)
    samples = (sample for part in sets for sample in part.with_classes(classes).samples)
    return replace(sets[0], classes=classes, samples=[replace(one, id=number) for number, one in enumerate(samples)])


def scene_name(path: Path, labels_file: Path, stated: object = None) -> str:
    """Roboflow names its augmented copies of one photograph NAME.rf.HASH."""
    return str(path).partition(".rf.")[0] if stated is None else f"{labels_file}#{stated}"


def numbered_scenes(samples: Sequence[Sample]) -> Array:
    """Each picture's scene, from 0. Too few scenes cannot be resampled, so each picture then is one."""
    numbers: dict[str, int] = {}
    scenes = np.array([numbers.setdefault(sample.scene, len(numbers)) for sample in samples], int)
    return scenes if len(numbers) >= FEWEST_SCENES else np.arange(len(samples))


def shape_of(sets: Iterable[ImageSet]) -> str:
    """For a format that holds one shape for all objects: the richest that any of them has."""
    shapes = {label.shape for images in sets for sample in images.samples for label in sample.objects}
    return next((shape for shape in ("polygons", "oriented") if shape in shapes), "boxes")
