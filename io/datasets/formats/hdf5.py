"""One HDF5 file for each image, under BlenderProc's keys."""

import atexit
import json
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ....core.errors import PartSynthError
from ....core.frame import Frame
from ....core.geometry.transforms import inverse
from ....process.parent import H5PY
from ....process.worker import Worker
from ...encoding import encode_rle
from ...files import replacing
from ..format_writer import FormatWriter
from ..sets import Label

_LINKS = {"category_id_segmaps": "class_segmaps"}
_saver = Worker("io.datasets.formats.hdf5_saver:save_files", needs=H5PY)
atexit.register(_saver.close)


class Hdf5Writer(FormatWriter):
    def add(self, frame: Frame, labels: Sequence[Label]) -> None:
        path, arrays = self.out / f"hdf5/{frame.image_id:06d}.hdf5", _arrays(frame, self.library.class_names)
        with replacing(path) as temporary:
            if problem := _saver.ask(temporary, arrays, _LINKS, subject=f"Writing {path}"):
                raise PartSynthError(f"Cannot write {path}: {problem}.")


def _arrays(frame: Frame, class_names: Mapping[int, str]) -> dict[str, Any]:
    labels = frame.labels
    attributes = [
        {"idx": number, "category_id": part.category_id, "name": class_names.get(part.category_id, part.name)}
        for number, part in labels.instances.items()
    ]
    poses = [target.camera_from_model @ target.part.model_from_part for target in labels.targets]
    arrays = {
        "colors": frame.colours,
        "depth": labels.depth_m,
        "instance_segmaps": labels.instance_map,
        "class_segmaps": labels.class_map,
        "instance_attribute_maps": np.bytes_(json.dumps(attributes)),
        "cam_K": labels.camera.matrix,
        "distortion": labels.camera.coefficients,
        "world_from_camera": inverse(labels.camera_from_world),
        "poses": np.reshape(poses, (-1, 4, 4)),
        "pose_instance_ids": np.array([target.instance_id for target in labels.targets], np.int32),
    }
    if labels.camera.projection != "pinhole":
        arrays["projection"] = np.bytes_(labels.camera.projection)
    if clear := [target for target in labels.visible_targets if target.part.opaque is not target.part.mesh]:
        masks = {target.instance_id: encode_rle(labels.whole_picture(target, target.visible)) for target in clear}
        arrays["clear_masks"] = np.bytes_(json.dumps(masks))  # they overlap others, which no map of ids can hold
    if frame.normals is not None:  # BlenderProc's encoding: Blender's camera axes, mapped to 0..1
        arrays["normals"] = frame.normals * np.array([0.5, -0.5, -0.5], np.float32) + 0.5
    if frame.sensor_image is not None:
        arrays["sensor_image"] = frame.sensor_image
    if frame.sensor_depth_m is not None:
        arrays["sensor_depth"] = frame.sensor_depth_m
    return arrays
