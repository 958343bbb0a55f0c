"""Everything about one image: read it in every format, check it, and describe it for the report."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np
from PIL import Image

from ..core.geometry.transforms import Array, inverse
from ..core.privacy import discreet_path
from ..io.encoding import encode_rle
from ..io.images import is_plain
from ..io.overlays import Mark, depth_colours, projected_wire
from .agreement import check_agreement, check_camera, check_sensor
from .dataset import Dataset
from .edges import check_edges, edge_strengths
from .faults import Faults
from .index import Index, Item
from .pictures import check_exposure, fingerprint, is_metered_in
from .readers.bop import read_bop
from .readers.coco import read_coco
from .readers.hdf5 import read_hdf5
from .readers.mot import read_mot
from .readers.reading import Pictures, Reading
from .readers.yolo import read_yolo

_DEPTH_PREVIEW_PX = 320


@dataclass(frozen=True)
class Inspector:
    """`report` is the folder for pictures that the page needs and the dataset lacks, if there is to be a page."""

    dataset: Dataset
    index_path: Path
    categories: Sequence[Mapping[int, Any]]
    class_names: Mapping[int, str]
    report: Path | None = None
    preview_folder: Path | None = None

    def inspect(self, index: Index, item: Item, faults: Faults) -> dict[str, Any]:
        """The image's entry for the report, as plain data."""
        faults.where = label_of(self.dataset, item)
        before = faults.counts.total()
        reading = self.read(index, item, faults)
        entry: dict[str, Any] = {"label": faults.where, "split": item.split, "procedure": item.procedure}
        pairs = zip(self.marks(reading), reading.instances, strict=True)
        entry["instances"] = [_described(mark, instance.pose_m, bool(self.report)) for mark, instance in pairs]
        if (picture := reading.picture) is not None:
            labels, recipe, is_station = _label_map(reading), self.dataset.recipe, item.procedure == "station"
            entry["size"] = picture.shape[1::-1]
            if reading.instances or not is_station:  # an empty belt may well look the same twice
                entry["fingerprint"] = fingerprint(picture, exact=is_station)
            is_metered = not recipe or is_metered_in(recipe, item.procedure)
            entry["brightness"] = check_exposure(picture, None if labels is None else labels > 0, faults, is_metered)
            if recipe and labels is not None:
                check_edges(strengths := edge_strengths(picture, labels), faults)
                entry["edges"] = strengths.tolist()
        entry["faulty"] = faults.counts.total() > before
        return entry | self._links(item, reading) if self.report else entry

    def read(self, index: Index, item: Item, faults: Faults) -> Reading:
        """The richest format's labels, with what only the others have."""
        dataset, pictures = self.dataset, Pictures(faults)
        categories = self.categories[item.origin] if self.categories and item.origin >= 0 else {}
        readers = {
            "bop": lambda: read_bop(dataset, item, pictures, faults),
            "coco": lambda: read_coco(dataset, index, item, categories, pictures, faults),
            "hdf5": lambda: read_hdf5(dataset, item, faults),
            "mot": lambda: read_mot(dataset, item, pictures, faults),
            "yolo": lambda: read_yolo(dataset, item, pictures, faults),
        }
        readings = [reading for name, read in readers.items() if name in dataset.formats and (reading := read())]
        if recipe := dataset.recipe:
            readings = [reading for reading in readings if check_camera(reading, recipe, faults)]
            distorted = [reading for reading in readings if reading.format != "BOP" and recipe.camera.lens.distorts]
            undistorted = [reading for reading in readings if reading not in distorted]
            slivers = dataset.slivers(item.image_id, item.procedure)
            for alike in (undistorted, distorted):
                for other in alike[1:]:
                    check_agreement(alike[0], other, recipe, slivers, self.class_names, faults)
            readings = distorted or undistorted
        best = readings[0] if readings else Reading("", [])
        for other in readings[1:]:
            for name in ("picture", "picture_path", "depth_m", "camera_matrix", "instance_map", "sensor_image"):
                if getattr(best, name) is None:
                    setattr(best, name, getattr(other, name))
            posed = {instance.box: instance for instance in other.instances if instance.pose_m is not None}
            for instance in best.instances:
                if instance.pose_m is None and (with_pose := posed.get(instance.box)):
                    instance.pose_m, instance.bounds_m = with_pose.pose_m, with_pose.bounds_m
        if recipe:
            check_sensor(best, recipe.sensor, faults)
        return best

    def marks(self, reading: Reading) -> list[Mark]:
        recipe = self.dataset.recipe  # the wires are a pinhole's
        is_pinhole = not recipe or recipe.camera.lens == recipe.camera.pinhole
        matrix = reading.camera_matrix if is_pinhole else None
        return [
            Mark(
                instance.category_id,
                self.class_names.get(instance.category_id, f"obj_{instance.category_id:06d}"),
                instance.box,
                instance.mask,
                projected_wire(matrix, instance.pose_m, instance.bounds_m),
                instance.visible,
                bool(instance.ignored),
            )
            for instance in reading.instances
        ]

    def _links(self, item: Item, reading: Reading) -> dict[str, str]:
        assert self.report and self.preview_folder
        links = {}

        def preview(name: str, image: Image.Image, quality: int) -> str:
            assert self.preview_folder
            path = self.preview_folder / f"{item.key // 1000}/{item.key}_{name}.jpg"
            path.parent.mkdir(parents=True, exist_ok=True)
            image.save(path, quality=quality)
            return path.relative_to(self.preview_folder.parent).as_posix()

        path = reading.picture_path
        if path and _browser_shows(path, reading.picture) and (way := discreet_path(path, self.report)):
            links["picture"] = quote(way)
        elif reading.picture is not None:
            links["picture"] = preview("picture", Image.fromarray(reading.picture), 90)
        if reading.depth_m is not None:
            step = -(-max(reading.depth_m.shape) // _DEPTH_PREVIEW_PX)
            links["depth"] = preview("depth", Image.fromarray(depth_colours(reading.depth_m[::step, ::step])), 75)
        return links


def label_of(dataset: Dataset, item: Item) -> str:
    scene = f"scene {item.scene} " if dataset.bop_scenes else ""
    return f"{scene}image {item.image_id:0>6}"


def _browser_shows(path: Path, picture: Array | None) -> bool:
    """Would it show the file as it was labelled? It turns every picture by its EXIF, and knows no 12 bits."""
    if path.suffix.lower() not in (".jpg", ".jpeg", ".png", ".webp") or picture is None:
        return False
    return is_plain(path, (picture.shape[1], picture.shape[0]))


def _label_map(reading: Reading) -> Array | None:
    if reading.instance_map is not None:
        return reading.instance_map
    masks = [instance.mask for instance in reading.instances if instance.mask is not None]
    if not masks or reading.picture is None or any(mask.shape != reading.picture.shape[:2] for mask in masks):
        return None
    labels = np.zeros(masks[0].shape, np.int32)
    for number, mask in enumerate(masks, 1):
        labels[mask] = number
    return labels


def _described(mark: Mark, pose_m: Array | None, with_mask: bool) -> dict[str, Any]:
    return {
        "class": mark.name,
        "id": mark.category_id,
        "box": [round(float(value), 1) for value in np.nan_to_num(mark.box)],
        "visible": None if mark.visible is None else round(float(np.nan_to_num(mark.visible)), 3),
        "sliver": mark.ignored,
        "wire": [[*np.round(line, 1).ravel().tolist()] for line in mark.wire],
        "camera": inverse(pose_m)[:3, 3].tolist() if pose_m is not None and np.isfinite(pose_m).all() else None,
        "mask": encode_rle(mark.mask.view(np.uint8))["counts"] if with_mask and mark.mask is not None else None,
    }
