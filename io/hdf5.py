"""One HDF5 file for each image, under BlenderProc's keys."""

import json
from pathlib import Path

import h5py
import numpy as np

from ..core.frame import Frame
from ..core.geometry import Array
from .files import replacing


def write_hdf5(out: Path, frame: Frame, class_names: dict[int, str]) -> None:
    labels = frame.labels
    attributes = [
        {"idx": number, "category_id": part.category_id, "name": class_names.get(part.category_id, part.name)}
        for number, part in labels.instances.items()
    ]
    poses = [target.camera_from_model @ target.part.model_from_drafting for target in labels.targets]
    with (
        replacing(out / f"hdf5/{frame.image_id:06d}.hdf5") as temporary,
        h5py.File(temporary, "w", locking=False) as file,
    ):
        _add_image(file, "colors", frame.colours)
        _add_image(file, "depth", labels.depth_m, shuffle=True)
        _add_image(file, "instance_segmaps", labels.instance_map)
        _add_image(file, "class_segmaps", labels.class_map)
        file["category_id_segmaps"] = file["class_segmaps"]
        if frame.normals is not None:  # BlenderProc's encoding: Blender's camera axes, mapped to 0..1
            _add_image(file, "normals", frame.normals * np.array([0.5, -0.5, -0.5], np.float32) + 0.5, shuffle=True)
        small = {
            "instance_attribute_maps": np.bytes_(json.dumps(attributes)),
            "cam_K": labels.camera.matrix,
            "distortion": np.zeros(5),
            "poses": np.reshape(poses, (-1, 4, 4)),
            "pose_instance_ids": np.array([target.instance_id for target in labels.targets], np.int32),
        }
        for key, value in small.items():
            file.create_dataset(key, data=value, track_times=False)


def _add_image(file: h5py.File, key: str, pixels: Array, shuffle: bool = False) -> None:
    chunks = (min(len(pixels), 128), *pixels.shape[1:])
    file.create_dataset(
        key, data=pixels, chunks=chunks, compression="gzip", compression_opts=1, shuffle=shuffle, track_times=False
    )
