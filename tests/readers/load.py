"""Runs in the readers' environment: loads a dataset with one of them, and prints what it found as JSON."""

import json
import sys
from contextlib import redirect_stdout
from pathlib import Path

import numpy as np


def supervision(out, kind):
    import supervision as sv

    if kind == "coco":
        dataset = sv.DetectionDataset.from_coco(
            str(out), str(out / "annotations/instances_train.json"), force_masks=True
        )
    else:
        dataset = sv.DetectionDataset.from_yolo(
            str(out / "images/train"), str(out / "labels/train"), str(out / "data.yaml")
        )
    found = {}
    for path, _, own in dataset:
        areas = own.area if own.mask is not None else [None] * len(own)
        found[Path(path).stem] = [
            [dataset.classes[index], box.tolist(), area and int(area)]
            for index, box, area in zip(own.class_id, own.xyxy, areas, strict=True)
        ]
    return found


def ultralytics(out, task):
    from ultralytics.cfg import get_cfg
    from ultralytics.data import YOLODataset, utils

    utils.check_font = lambda *_: None  # it would download one
    data = utils.check_det_dataset(str(out / "data.yaml"), autodownload=False)
    settings = get_cfg(overrides={"mask_ratio": 1, "overlap_mask": False})
    dataset = YOLODataset(img_path=data["train"], data=data, task=task, augment=False, imgsz=160, hyp=settings)
    found = {}
    for number, label in enumerate(dataset.labels):
        (height, width), item = label["shape"], dataset[number]
        centres, sizes = np.hsplit(label["bboxes"] * [width, height, width, height], 2)
        boxes = np.hstack([centres - sizes / 2, centres + sizes / 2]).tolist()
        areas = item["masks"].sum(dim=(1, 2)).tolist() if task == "segment" else [None] * len(boxes)
        names = [data["names"][int(index)] for index in label["cls"].ravel()]
        found[Path(label["im_file"]).stem] = list(zip(names, boxes, areas, strict=True))
    return found


def bop_toolkit(out, checkout):
    sys.path.append(checkout)
    from bop_toolkit_lib import inout, misc, pose_error

    infos = inout.load_json(out / "bop/models_eval/models_info.json", keys_to_int=True)
    points = {number: inout.load_ply(out / f"bop/models_eval/obj_{number:06d}.ply")["pts"] for number in infos}
    found = {
        "images": 0,
        "size": inout.load_cam_params(out / "bop/camera.json")["im_size"],
        "errors": [],
        "errors_2_mm_off": [],
    }
    found["diameters"] = [misc.calc_pts_diameter(points[number]) / infos[number]["diameter"] for number in infos]
    for scene in out.glob("bop/*_pbr/*"):
        cameras = inout.load_scene_camera(scene / "scene_camera.json")
        for image_id, entries in inout.load_scene_gt(scene / "scene_gt.json").items():
            depth = inout.load_depth(scene / f"depth/{image_id:06d}.png")
            found["images"] += inout.load_im(scene / f"rgb/{image_id:06d}.jpg").shape == (*depth.shape, 3)
            for entry in entries:
                truth, own = (entry["cam_R_m2c"], entry["cam_t_m2c"]), points[entry["obj_id"]]
                symmetries = misc.get_symmetry_transformations(infos[entry["obj_id"]], 0.01)
                errors = [pose_error.add(*truth, *truth, own), pose_error.adi(*truth, *truth, own)]
                errors.append(pose_error.mssd(*truth, *truth, own, symmetries))
                errors.append(pose_error.mspd(*truth, *truth, cameras[image_id]["cam_K"], own, symmetries))
                found["errors"].append(errors)
                found["errors_2_mm_off"].append(
                    pose_error.mssd(truth[0], truth[1] + np.eye(3, 1) * 2, *truth, own, symmetries)
                )
    return found


with redirect_stdout(sys.stderr):
    reader = {"supervision": supervision, "ultralytics": ultralytics, "bop_toolkit": bop_toolkit}[sys.argv[1]]
    result = reader(Path(sys.argv[2]), sys.argv[3])
print("\n" + json.dumps(result))
