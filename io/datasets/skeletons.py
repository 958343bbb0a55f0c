"""Keypoints from several sources, in the one list for each class that a file can hold."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from .sets import ABSENT, ImageSet, Label, Skeleton


def skeletons_of(sets: Iterable[ImageSet]) -> dict[int, Skeleton]:
    """By class id. Where a class has points of several kinds, its list has them all."""
    found: dict[int, Skeleton] = {}
    for label in (label for images in sets for sample in images.samples for label in sample.labels):
        if label.skeleton and (known := found.setdefault(label.class_id, label.skeleton)) != label.skeleton:
            found[label.class_id] = _joined(known, label.skeleton)
    return found


def with_shared_skeletons(splits: Mapping[str, ImageSet]) -> dict[str, ImageSet]:
    """Every label of a class that has keypoints gets them all, as absent where it had none."""
    if not (skeletons := skeletons_of(splits.values())):
        return dict(splits)

    def completed(label: Label) -> Label:
        if (skeleton := skeletons.get(label.class_id)) is None:
            return label
        names = label.skeleton.names if label.skeleton else ()
        names = skeleton.names if set(names).isdisjoint(skeleton.names) else names
        by_name = dict(zip(names, label.keypoints, strict=False))
        points = tuple(by_name.get(name, ABSENT) for name in skeleton.names)
        return replace(label, keypoints=points, skeleton=skeleton)

    return {
        split: images.holding(replace(sample, labels=tuple(map(completed, sample.labels))) for sample in images.samples)
        for split, images in splits.items()
    }


def _is_unnamed(skeleton: Skeleton) -> bool:
    return skeleton.names == Skeleton.numbered(len(skeleton.names)).names


def _joined(one: Skeleton, other: Skeleton) -> Skeleton:
    """YOLO's points have no names, so equally many are taken for the same points."""
    unnamed = (_is_unnamed(one) or _is_unnamed(other)) and set(one.names).isdisjoint(other.names)
    if one.names == other.names or (unnamed and len(one.names) == len(other.names)):
        named = other if _is_unnamed(one) else one
        return Skeleton(named.names, one.edges or other.edges, one.mirrored or other.mirrored)
    names = tuple(dict.fromkeys((*one.names, *other.names)))
    return one if names == one.names else Skeleton(names, one.edges)
