"""Calibration files, as each maker writes them."""

import json

import cv2
import numpy as np
import pytest
import yaml

from partsynth.core.errors import InputError
from partsynth.io.calibration.reader import calibrated
from partsynth.recipe.camera import CameraSettings
from partsynth.recipe.text import parse_recipe

K = np.array([[572.4, 0, 325.3], [0, 573.6, 242.0], [0, 0, 1]])
LENS = (-0.21, 0.08, 0.002, -0.001, 0.01)
FOUR = (-0.03, 0.008, -0.002, 0.001)
FOURTEEN = (*LENS, 0.1, 0.02, 0.01, 0.004, -0.001, -0.003, 0.002, 0.03, -0.02)
SIZE, SINGLES = {"width": 640, "height": 480}, {"fx": 572.4, "fy": 573.6, "cx": 325.3, "cy": 242.0}
BARE = SIZE | {"K": K.tolist()}
NAMED = dict(zip(("k1", "k2", "p1", "p2", "k3"), LENS, strict=True))
OTHER_K = [[400, 0, 320], [0, 400, 240], [0, 0, 1]]
REALSENSE = SIZE | {"fx": 572.4, "fy": 573.6, "ppx": 325.3, "ppy": 242.0}
MATLAB = {"RadialDistortion": [-0.21, 0.08, 0.01], "TangentialDistortion": [0.002, -0.001], "ImageSize": [480, 640]}
FROM_ONE = np.add(K, [[0, 0, 1], [0, 0, 1], [0, 0, 0]])
ROS = f"""\
image_width: 640
image_height: 480
camera_name: head
camera_matrix:
  rows: 3
  cols: 3
  data: {K.ravel().tolist()}
distortion_model: plumb_bob
distortion_coefficients:
  rows: 1
  cols: 5
  data: {list(LENS)}
"""
TOPIC = f"height: 480\nwidth: 640\ndistortion_model: plumb_bob\nd: {list(LENS)}\nk: {K.ravel().tolist()}\n---\n"


def read(path, **stated):
    found = calibrated(CameraSettings(calibration=path, **stated))
    return found.width, found.height, found.pinhole.matrix.round(9).tolist(), found.distortion


@pytest.fixture
def saved(tmp_path):
    def save(document):
        (path := tmp_path / "camera.json").write_text(document if isinstance(document, str) else json.dumps(document))
        return path

    return save


def kalibr(model, numbers, fx=572.4):
    camera = {"camera_model": "pinhole", "intrinsics": [fx, 573.6, 325.3, 242.0], "resolution": [640, 480]}
    return camera | {"distortion_model": model, "distortion_coeffs": numbers, "T_cn_cnm1": (np.eye(4) * 0.9).tolist()}


@pytest.mark.parametrize("lens", [LENS, FOURTEEN[:8], FOURTEEN[:12], FOURTEEN])
@pytest.mark.parametrize("suffix", ["yml", "xml", "json"])
def test_what_opencv_saves_is_read(tmp_path, suffix, lens):
    storage = cv2.FileStorage(str(path := tmp_path / f"camera.{suffix}"), cv2.FILE_STORAGE_WRITE)
    for key, value in {
        "board_width": 9,
        "image_width": 640,
        "image_height": 480,
        "fisheye_model": 0,
        "camera_matrix": K,
        "dist_coeffs": np.array([lens]),
        "per_view_reprojection_errors": np.array([0.2, 0.3, 0.1, 0.2, 0.4]),
    }.items():
        storage.write(key, value)
    storage.release()
    assert read(path) == (640, 480, K.tolist(), lens)


def test_ros_s_ost_txt_is_read(tmp_path):
    rows = "\n".join(" ".join(map(str, row)) for row in K)
    text = f"# oST\n[image]\n\nwidth\n640\n\nheight\n480\n\n[left]\n\ncamera matrix\n{rows}\n\ndistortion\n"
    (path := tmp_path / "ost.txt").write_text(text + " ".join(map(str, LENS)), newline="\r\n")
    assert read(path) == (640, 480, K.tolist(), LENS)


def test_what_numpy_saves_is_read(tmp_path):
    np.savez(path := tmp_path / "camera.npz", ret=0.3, mtx=K, dist=[LENS], rvecs=np.full((3, 3, 1), 0.1))
    assert read(path, **SIZE) == (640, 480, K.tolist(), LENS)


@pytest.mark.parametrize(
    "text", [ROS, TOPIC, f"header:\n  seq: 1\n{TOPIC}" * 2, "\ufeff" + ROS.replace("\n", "\r\n")], ids=range(4)
)
def test_ros_files_are_read(tmp_path, text):
    (path := tmp_path / "ost.yaml").write_bytes(text.encode())
    assert read(path) == (640, 480, K.tolist(), LENS)


@pytest.mark.parametrize(
    "document",
    [
        *(
            BARE | {key: [LENS]}
            for key in ("distortion_coeffs", "dist_coefs", "coeffs", "distCoeff", "distortionParams")
        ),
        BARE | {"distortion": {"model": "brown_conrady", "coefficients": LENS}},
        BARE | {"distortion": NAMED},
        BARE | {"dist": str(np.array([LENS]))},
        BARE | {"D": [*LENS, 0, 0, 0], "board": {"width": 9, "size": [0.2, 0.3]}, "P": [0.5] * 12},
        SIZE | SINGLES | NAMED,
        {f"Camera.{key}": value for key, value in (SIZE | SINGLES | NAMED).items()},
        {"camera": SIZE | {"projection_parameters": SINGLES, "distortion_parameters": NAMED}},
        {"mtx": K.tolist(), "dist": LENS, "image_size": [640, 480]},
        {"mtx": K.tolist(), "dist": LENS, "image_size": [480, 640]},
        {"mtx": K.tolist(), "dist": LENS, "img_shape": [480, 640, 3]},
        SIZE | {"M2": OTHER_K, "D2": [0.1] * 5, "M1": K.tolist(), "D1": LENS, "T": [0.1, 0, 0]},
        SIZE | {"K": {"right": OTHER_K, "left": K.tolist()}, "D": {"right": [0.1] * 5, "left": LENS}},
        SIZE | {"K_left": K.tolist(), "D_left": LENS, "K_right": OTHER_K, "R1": [0.5] * 9, "P2": [0.5] * 12},
        MATLAB | {"IntrinsicMatrix": FROM_ONE.T.tolist(), "NumRadialDistortionCoefficients": 3},
        MATLAB | {"K": FROM_ONE.tolist(), "FocalLength": [572.4, 573.6], "PrincipalPoint": [326.3, 243], "Skew": 0},
        {"Intrinsics": MATLAB | {"FocalLength": [572.4, 573.6], "PrincipalPoint": [326.3, 243]}},
        REALSENSE | {"model": "distortion.brown_conrady", "coeffs": LENS},
        REALSENSE | {"model": 4, "coeffs": LENS},
        {
            "depth_intrinsics": REALSENSE | {"fx": 380, "width": 848, "coeffs": [0] * 5},
            "color_intrinsics": REALSENSE | {"coeffs": LENS},
            "depth_scale": 0.001,
        },
    ],
    ids=lambda document: "+".join(document)[-40:],
)
def test_every_layout_gives_the_same_camera(saved, document):
    assert read(saved(document)) == (640, 480, K.tolist(), LENS)


def test_open3d_stores_columns_and_counts_from_zero(saved):
    camera = SIZE | {"intrinsic_matrix": K.T.ravel().tolist()}
    posed = {"class_name": "PinholeCameraParameters", "extrinsic": [0.5] * 16, "intrinsic": camera}
    for document in (camera, posed, {"parameters": [posed] * 3}):
        assert read(saved(document)) == (640, 480, K.tolist(), None)


def test_one_of_several_cameras_is_chosen_or_asked_for(saved):
    path = saved({"cam1": kalibr("radtan", [0.1, 0, 0, 0], 500), "cam0": kalibr("radtan", LENS[:4])})
    assert read(path) == (640, 480, K.tolist(), (*LENS[:4], 0))
    assert read(path, calibration_entry="cam1")[3] == (0.1, 0, 0, 0, 0)
    with pytest.raises(InputError, match="Its cameras are: cam1, cam0"):
        read(path, calibration_entry="cam2")
    path = saved({"belt": BARE | {"K": OTHER_K, "D": LENS}, "bin": BARE})
    with pytest.raises(InputError, match="calibration_entry to one of: belt, bin"):
        read(path)
    assert read(path, calibration_entry="bin") == (640, 480, K.tolist(), None)


def test_the_listing_of_a_realsense_gives_the_colour_stream_of_the_size_asked_for(tmp_path):
    def stream(name, width, fx):
        values = (
            f"Width: \t{width}\nHeight: 480\nPPX: 325.3\nPPY: 242\nFx: {fx}\nFy: 573.6\nDistortion: Brown Conrady\n"
        )
        values += "Coeffs: \t" + " \t".join(map(str, LENS)) + "\nFOV (deg): 58.4 x 45.4\n"
        return f' Intrinsic of "{name}" / {width}x480 / {{YUYV/RGB8}}\n{values}\n'

    text = stream("Depth", 640, 380) + stream("Color", 848, 600) + stream("Color", 640, 572.4)
    (path := tmp_path / "devices.txt").write_text(f"Device info:\n\nIntrinsic Parameters:\n{text}", newline="\r\n")
    assert read(path, **SIZE) == (640, 480, K.tolist(), LENS)
    with pytest.raises(InputError, match="Color 848x480, Color 640x480"):
        read(path)


@pytest.mark.parametrize(
    "document",
    [
        {"cam0": kalibr("equidistant", FOUR)},
        BARE | {"D": FOUR, "fisheye_model": 1},
        BARE | {"D": FOUR, "distortion_model": "equidistant"},
        REALSENSE | {"model": "Kannala Brandt4", "coeffs": [*FOUR, 0]},
        SIZE | SINGLES | {"type": "KannalaBrandt8"} | {f"k{n}": k for n, k in enumerate(FOUR, 1)},
        SIZE | SINGLES | {"model_type": "KANNALA_BRANDT"} | {f"k{n}": k for n, k in enumerate(FOUR, 2)},
    ],
)
def test_a_stated_fisheye_is_one(saved, document):
    assert calibrated(CameraSettings(calibration=saved(document))).projection == "fisheye"
    assert read(saved(document)) == (640, 480, K.tolist(), FOUR)
    with pytest.raises(InputError, match="its lens is a fisheye"):
        read(saved(document), projection="pinhole")


def test_four_coefficients_of_no_model_are_the_user_s_to_name(saved, tmp_path):
    for document in (SIZE | SINGLES | {f"k{n}": k for n, k in enumerate(FOUR, 1)}, BARE | {"D": [[k] for k in FOUR]}):
        with pytest.raises(InputError, match="projection to fisheye"):
            read(path := saved(document))
        assert read(path, projection="fisheye")[3] == FOUR
    assert read(path, projection="pinhole")[3] == (*FOUR, 0)
    typed = parse_recipe({"source": "a.stl", "camera": {"distortion": list(map(str, FOUR))}}, tmp_path).camera
    assert calibrated(typed).lens.coefficients.tolist() == [*FOUR, 0]
    with pytest.raises(InputError, match="a fisheye has four numbers"):
        calibrated(CameraSettings(projection="fisheye", distortion=LENS))


@pytest.mark.parametrize("unknown", [{"lens": LENS}, {"warp": FOUR}, {"kappa": -0.2}, {"D": LENS, "prism": [0.1, 0.2]}])
def test_numbers_that_are_not_understood_are_asked_about(saved, unknown):
    with pytest.raises(InputError, match=f"its {list(unknown)[-1]} .* is not understood"):
        read(path := saved(BARE | unknown))
    assert read(path, distortion=LENS) == (640, 480, K.tolist(), LENS)


def rays(widest):
    x, y = np.random.default_rng(0).uniform(-widest, widest, (2, 200)) * [[1], [0.75]]
    return x, y, np.stack([x, y, np.ones_like(x)], axis=1)


@pytest.mark.parametrize("model", ["Inverse Brown Conrady", "RS2_DISTORTION_MODIFIED_BROWN_CONRADY", 2])
def test_realsense_takes_the_tangential_terms_after_the_radial_ones(saved, model):
    (k1, k2, p1, p2, k3), (x, y, points) = LENS, rays(0.55)
    r2 = x * x + y * y
    x, y = np.array([x, y]) * (1 + k1 * r2 + k2 * r2**2 + k3 * r2**3)
    bent = [x + 2 * p1 * x * y + p2 * (r2 + 2 * x * x), y + 2 * p2 * x * y + p1 * (r2 + 2 * y * y), np.ones_like(x)]
    lens = calibrated(CameraSettings(calibration=saved(REALSENSE | {"model": model, "coeffs": LENS}))).lens
    assert np.abs(lens.project(points) - (K @ bent)[:2].T).max() < 0.1


def test_the_field_of_view_model_becomes_a_fisheye(saved):
    x, y, points = rays(0.55)
    scale = np.arctan(2 * np.hypot(x, y) * np.tan(0.92 / 2)) / 0.92 / np.hypot(x, y)
    lens = calibrated(CameraSettings(calibration=saved({"cam0": kalibr("fov", [0.92])}))).lens
    assert np.abs(lens.project(points) - (K @ [x * scale, y * scale, np.ones_like(x)])[:2].T).max() < 0.01


def test_ros_pictures_are_a_binned_region_of_the_sensor(saved):
    message = yaml.safe_load(TOPIC.removesuffix("---\n")) | {"binning_x": 2, "binning_y": 4}
    message["roi"] = {"x_offset": 100, "y_offset": 40, "width": 400, "height": 320, "do_rectify": True}
    assert read(saved(message)) == (200, 80, [[286.2, 0, 112.4], [0, 143.4, 50.125], [0, 0, 1]], LENS)
    message |= {"binning_x": 0, "binning_y": 0, "roi": dict.fromkeys(message["roi"], 0)}
    assert read(saved(message)) == (640, 480, K.tolist(), LENS)


def test_bop_files_are_read_and_k_follows_another_size(saved):
    path = saved(json.dumps(SINGLES | SIZE, indent="\t"))
    assert read(path) == (640, 480, K.tolist(), None)
    assert read(path, width=320) == (320, 240, [[286.2, 0, 162.4], [0, 286.8, 120.75], [0, 0, 1]], None)
    with pytest.raises(InputError, match="another shape"):
        read(path, width=320, height=320)
    with pytest.raises(InputError, match="Remove one"):
        read(path, fx=500)
    saved({str(image): {"cam_K": K.ravel().tolist(), "cam_t_w2c": [0.5, 1, image]} for image in (3, 8)})
    assert read(path, width=640, height=480)[2] == K.tolist()
    with pytest.raises(InputError, match="lacks the picture's size"):
        read(path)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (ROS.replace("plumb_bob", "equidistant"), "the four of a fisheye"),
        (ROS.replace("plumb_bob", "spline"), "'spline', which is not supported"),
        (json.dumps({"cam0": kalibr("none", []) | {"camera_model": "ds"}}), "'ds', which is not supported"),
        (ROS.replace(str(K.ravel().tolist()), str(K.T.ravel().tolist())), "transposed"),
        (ROS.replace("572.4, 0.0", "572.4, 2.0"), "skewed"),
        (ROS.replace("0.01]", "0.01, 0.5]"), "4, 5, 8, 12 or 14"),
        (ROS.replace("0.08", "x"), "not made of numbers"),
        (ROS + "k1: 0.3", "differ"),
        (json.dumps(SIZE | {"K1": K.tolist(), "dist_left": LENS}), "dist_left .* is not understood"),
        (ROS.replace("572.4", "nan"), "camera.fx must be"),
        (ROS.replace("572.4", "f"), "'f'"),
        ("name: camera", "no camera_matrix"),
        ("", "no keys"),
    ],
    ids=range(13),
)
def test_a_calibration_that_cannot_be_used_says_why(saved, text, message):
    with pytest.raises(InputError, match=message):
        read(saved(text))
