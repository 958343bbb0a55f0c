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
    for path, _, detections in dataset:
        areas = detections.area if detections.mask is not None else [None] * len(detections)
        found[Path(path).stem] = [
            [dataset.classes[index], box.tolist(), area and int(area)]
            for index, box, area in zip(detections.class_id, detections.xyxy, areas, strict=True)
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


def bop(out, checkout):
    """With a checkout of bop_toolkit, which is in no registry, or else with the older copy of its loaders in PyPI."""
    if checkout:
        sys.path.append(checkout)
        from bop_toolkit_lib import inout, misc, pose_error
    else:
        np.float = float  # it dates from before NumPy dropped that name
        from easydatasettobop.bop_dataset_utils import inout, misc

    def read(path):
        return inout.load_json(str(path), keys_to_int=True)

    infos = read(out / "bop/models_eval/models_info.json")
    points = {number: inout.load_ply(out / f"bop/models_eval/obj_{number:06d}.ply")["pts"] for number in infos}
    found = {"images": 0, "errors": [], "errors_2_mm_off": [], "outside_px": [], "beyond_model_mm": []}
    found["size"] = inout.load_cam_params(out / "bop/camera.json")["im_size"]
    found["diameters"] = [misc.calc_pts_diameter(points[number]) / infos[number]["diameter"] for number in infos]
    for scene in out.glob("bop/*_pbr/*"):
        cameras, boxes = inout.load_scene_camera(scene / "scene_camera.json"), read(scene / "scene_gt_info.json")
        for image_id, entries in inout.load_scene_gt(scene / "scene_gt.json").items():
            depth = inout.load_depth(scene / f"depth/{image_id:06d}.png")
            found["images"] += inout.load_im(scene / f"rgb/{image_id:06d}.jpg").shape == (*depth.shape, 3)
            for index, entry in enumerate(entries):
                truth, model = (entry["cam_R_m2c"], entry["cam_t_m2c"]), points[entry["obj_id"]]
                symmetries = misc.get_symmetry_transformations(infos[entry["obj_id"]], 0.01)
                rows, columns = np.nonzero(inout.load_im(scene / f"mask_visib/{image_id:06d}_{index:06d}.png"))
                if len(rows):
                    x, y, width, height = boxes[image_id][index]["bbox_visib"]
                    assert [x, y, x + width, y + height] == [columns.min(), rows.min(), columns.max(), rows.max()]
                    seen, pixels = np.c_[columns, rows], misc.project_pts(model, cameras[image_id]["cam_K"], *truth)
                    found["outside_px"].append(np.max([pixels.min(axis=0) - seen, seen - pixels.max(axis=0)]))
                    seen_mm = depth[rows, columns] * cameras[image_id]["depth_scale"]
                    model_mm = misc.transform_pts_Rt(model, *truth)[:, 2]
                    found["beyond_model_mm"].append(np.max([model_mm.min() - seen_mm, seen_mm - model_mm.max()]))
                if not checkout:
                    continue
                errors = [pose_error.add(*truth, *truth, model), pose_error.adi(*truth, *truth, model)]
                errors.append(pose_error.mssd(*truth, *truth, model, symmetries))
                errors.append(pose_error.mspd(*truth, *truth, cameras[image_id]["cam_K"], model, symmetries))
                found["errors"].append(errors)
                found["errors_2_mm_off"].append(
                    pose_error.mssd(truth[0], truth[1] + np.eye(3, 1) * 2, *truth, model, symmetries)
                )
    return found


with redirect_stdout(sys.stderr):
    reader = {"supervision": supervision, "ultralytics": ultralytics, "bop": bop}[sys.argv[1]]
    result = reader(Path(sys.argv[2]), sys.argv[3])
print("\n" + json.dumps(result))
