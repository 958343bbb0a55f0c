"""A detector's objects as labels to correct in CVAT or Label Studio, the least certain pictures first."""

import zipfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import quote
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import numpy as np

from ...core.colour import as_hex
from ...core.geometry.transforms import Array
from ...core.portable.names import FileNames
from ...io.captions import Legend
from ...io.datasets.formats.coco import picture_entry, write_coco
from ...io.datasets.formats.coco_entries import annotation
from ...io.datasets.outlines import box_label, polygon_label, single_ring
from ...io.datasets.sets import ImageSet, Label, Sample
from ...io.files import write_json, write_text
from ..data.writing import place_pictures
from ..metrics.predictions import Detections
from .objects import Objects
from .video import Video

PICTURES, COCO = "images/default", "annotations/instances_default.json"  # as CVAT lays a dataset out
_STRAY_PX, _STRAY_FRACTION = 0.8, 0.005  # from its mask, for a polygon with few enough corners to drag by hand

_Scored = tuple[Sample, Sequence[float]]


def write_prelabels(
    folder: Path, images: ImageSet, objects: Sequence[Objects], shape: str, count: int | None, video: Video | None
) -> int:
    """Each picture's name begins with its rank, since both tools sort by name. Returns how many there are."""
    order = sorted(range(len(objects)), key=lambda place: -objects[place].doubt)[:count]
    digits, classes = max(len(str(len(order))), 4), dict(enumerate(images.classes.values(), 1))
    class_ids, scored = dict(zip(images.classes, classes, strict=True)), list[_Scored]()
    placed = _placed(folder / PICTURES, images, order, video)
    for rank, place in enumerate(order, 1):
        sample, found = placed[place], objects[place].found
        path = sample.path.rename(folder / PICTURES / f"{rank:0{digits}d}_{sample.path.name}")
        pairs = list(_labels(found, sample.size, shape))
        labels = tuple(replace(label, class_id=class_ids[label.class_id]) for label, _ in pairs)
        scored.append((replace(sample, id=rank, path=path, labels=labels), [score for _, score in pairs]))
    (folder / PICTURES / "unranked").rmdir()
    _write_for_cvat(folder, classes, scored)
    _write_for_label_studio(folder, classes, scored, [objects[place].doubt for place in order], shape)
    return len(order)


def _placed(folder: Path, images: ImageSet, places: Sequence[int], video: Video | None) -> dict[int, Sample]:
    """Copies that are upright and in a plain format, so that every tool shows what the detector saw."""
    (folder := folder / "unranked").mkdir(parents=True)
    names, chosen = FileNames(), sorted(places)
    if not video:
        samples = (replace(images.samples[place], procedure="") for place in chosen)  # a render would be linked
        return dict(zip(chosen, place_pictures(samples, folder, names, None), strict=True))
    placed, wanted, stem = {}, set(places), names.stem_for(images.origin.stem)
    for place, (sample, picture) in enumerate(zip(images.samples, video.pictures(), strict=True)):
        if place in wanted:
            picture.save(path := folder / f"{stem}_{sample.id:06d}.jpg", quality=95)
            placed[place] = replace(sample, path=path)
    return placed


def _labels(found: Detections, size: tuple[int, int], shape: str) -> Iterator[tuple[Label, float]]:
    for place, class_id in enumerate(found.class_ids.tolist()):
        low, high = found.boxes[place].reshape(2, 2).cumsum(axis=0).clip(0, size)
        label = box_label(class_id, tuple(np.round([*low, *(high - low)], 2).tolist()))
        if label.is_empty:
            continue
        if shape == "polygons":
            ring = single_ring(replace(label, outline=None if found.masks is None else found.masks[place]), size)
            label = polygon_label(class_id, [_simplified(ring).clip(0, size).round(2).ravel().tolist()])
        yield label, round(float(found.scores[place]), 4)


def _simplified(ring: Array) -> Array:
    """Douglas and Peucker's method."""
    points = np.append(ring @ [1, 1j], ring[0] @ [1, 1j])
    kept, spans, allowed = {0}, [(0, len(ring))], max(_STRAY_PX, _STRAY_FRACTION * np.ptp(ring, axis=0).max())
    while spans:
        first, last = spans.pop()
        offsets, chord = points[first:last] - points[first], points[last] - points[first]
        strays = np.abs(offsets - chord * (offsets / chord).real.clip(0, 1) if chord else offsets)
        if strays.max() > allowed:
            kept.add(furthest := first + int(strays.argmax()))
            spans += [(first, furthest), (furthest, last)]
    return ring[sorted(kept)] if len(kept) > 2 else ring


def _write_for_cvat(folder: Path, classes: Mapping[int, str], scored: Sequence[_Scored]) -> None:
    """CVAT takes pictures and labels together only from an archive."""
    entries = (
        {"segmentation": [], **annotation(sample.id, label), "score": score}
        for sample, scores in scored
        for label, score in zip(sample.labels, scores, strict=True)
    )
    images = (picture_entry(sample.id, sample.path.name, sample.size) for sample, _ in scored)
    write_coco(folder / COCO, classes, images, entries, info={"description": "Model-labelled, to be corrected"})
    with zipfile.ZipFile(folder / "cvat.zip", "w", strict_timestamps=False) as archive:
        for path in (folder / COCO, *(sample.path for sample, _ in scored)):
            archive.write(path, path.relative_to(folder))


def _write_for_label_studio(
    folder: Path, classes: Mapping[int, str], scored: Sequence[_Scored], doubts: Sequence[float], shape: str
) -> None:
    control, legend = "PolygonLabels" if shape == "polygons" else "RectangleLabels", Legend(classes.values())
    SubElement(view := Element("View"), "Image", name="image", value="$image", zoom="true", zoomControl="true")
    choices = SubElement(view, control, name="label", toName="image")
    for name in classes.values():
        SubElement(choices, "Label", value=name, background=as_hex(np.array(legend[name].colour)))
    indent(view)
    write_text(folder / "label_studio.xml", tostring(view, "unicode") + "\n")

    def region(sample: Sample, number: int, score: float) -> dict[str, Any]:
        label, kind = sample.labels[number], control.lower()
        percent = (100 * np.reshape(label.outline or label.box, (-1, 2)) / sample.size).round(6)
        box = zip(("x", "y", "width", "height", "rotation"), [*percent.ravel().tolist(), 0], strict=False)
        value = {"points": percent.tolist(), "closed": True} if label.outline else dict(box)
        return {
            "id": f"{sample.id}_{number}",
            "from_name": "label",
            "to_name": "image",
            "type": kind,
            "score": score,
            "original_width": sample.size[0],
            "original_height": sample.size[1],
            "image_rotation": 0,
            "value": value | {kind: [classes[label.class_id]]},
        }

    def task(sample: Sample, scores: Sequence[float], doubt: float) -> dict[str, Any]:
        regions = [region(sample, number, score) for number, score in enumerate(scores)]
        return {
            "data": {"image": f"/data/local-files/?d={PICTURES}/{quote(sample.path.name)}"},
            "predictions": [{"model_version": "partsynth", "score": round(1 / (1 + doubt), 6), "result": regions}],
        }

    write_json(folder / "label_studio.json", [task(*pair, doubt) for pair, doubt in zip(scored, doubts, strict=True)])
