"""Pictures as cameras write them, through the one loader."""

import zipfile
from pathlib import Path

import cv2
import numpy as np
import pillow_heif
import pytest
import tifffile
from photographs import command, dump, output_of, refusal_of
from PIL import ExifTags, Image, ImageOps

from partsynth.audit.faults import Faults
from partsynth.audit.readers.reading import Pictures
from partsynth.core.errors import InputError
from partsynth.core.plan import AssetFile
from partsynth.io.assets.library import find_assets, read_texture
from partsynth.io.images import is_plain, load_picture, open_picture, pictures_below, upright_size
from partsynth.recipe.settings import AssetSettings, Recipe

SIZE = 64, 48
_ROWS, _COLUMNS = np.indices(SIZE[::-1])
SCENE = np.stack([_COLUMNS / 63, _ROWS / 47, (_ROWS + _COLUMNS) / 110], axis=-1)


def assert_shows(path, scene, tolerance=1.01):
    """To the commands that validate, to the audit, and as a backdrop."""
    assert pictures_below(path.parent) == [path] and upright_size(path) == SIZE
    (backdrop,) = find_assets(Recipe(Path(), assets=AssetSettings(photos=path.parent))).photos
    for pixels in (open_picture(path, SIZE), Pictures(Faults(path.parent)).read(path), read_texture(backdrop)):
        assert np.shape(pixels) == (48, 64, 3)
        assert np.abs(np.asarray(pixels) - 255 * np.atleast_3d(scene)).max() <= tolerance


def in_bits(scene, bits):
    return np.rint(scene * (2**bits - 1)).astype(np.uint16)


def eight_bits(scene):
    return Image.fromarray(in_bits(scene, 8).astype(np.uint8))


@pytest.mark.parametrize("bits", [10, 12, 14, 16])
@pytest.mark.parametrize("name", ["grey.png", "grey.tif", "grey.pgm", "colour.png", "colour.tif", "colour.ppm"])
def test_any_depth_is_shown_over_its_range(tmp_path, name, bits):
    scene = SCENE if name.startswith("colour") else SCENE[..., :1]
    cv2.imwrite(str(path := tmp_path / name), in_bits(scene, bits)[..., ::-1])
    assert_shows(path, scene)
    assert not is_plain(path, SIZE)


@pytest.mark.parametrize(
    "options", [{}, {"byteorder": ">"}, {"compression": "zlib", "byteorder": ">"}, {"planarconfig": "separate"}]
)
@pytest.mark.parametrize(("kind", "white"), [("u2", 4095), ("f4", 1), ("f4", 255), ("f2", 1), ("f8", 4095)])
@pytest.mark.parametrize("colour", [True, False])
def test_tiffs_of_any_type_and_layout(tmp_path, kind, white, options, colour):
    scene = SCENE if colour else SCENE[..., 0]
    stored = np.moveaxis(scene, -1, 0) if colour and "planarconfig" in options else scene
    photometric = "rgb" if colour else "minisblack"
    tifffile.imwrite(path := tmp_path / "a.tiff", (stored * white).astype(kind), photometric=photometric, **options)
    assert_shows(path, scene, 1.2)


def test_a_stated_range_and_bits_moved_to_the_top_keep_a_dark_picture_dark(tmp_path):
    dark = SCENE / 5
    for name, magic, scene in (("a.pgm", b"P5", dark[..., 0]), ("b.ppm", b"P6", dark)):
        (path := tmp_path / name / name).parent.mkdir()
        path.write_bytes(magic + b" 64 48 4095\n" + in_bits(scene, 12).astype(">u2").tobytes())
        assert_shows(path, scene)
    (path := tmp_path / "c/c.png").parent.mkdir()
    cv2.imwrite(str(path), in_bits(dark[..., 2], 12) << 4)
    assert_shows(path, dark[..., 2])


@pytest.mark.parametrize("bits", [12, 16])
def test_a_dark_frame_stays_darker_than_its_neighbours(tmp_path, bits):
    for number, light in enumerate((0.05, 0.2, 1)):
        cv2.imwrite(str(tmp_path / f"{number}.png"), in_bits(SCENE[..., 2] * light, bits))
    (tmp_path / "broken.png").write_bytes(b"")
    peaks = [np.max(load_picture(tmp_path / f"{number}.png")) for number in range(3)]
    assert peaks == [12, 51, 255]


def test_a_dark_colour_map_is_not_brightened_and_a_zipped_photograph_is_read(tmp_path):
    cv2.imwrite(str(path := tmp_path / "rubber_diff_1k.png"), in_bits(SCENE, 12)[..., ::-1])
    assert read_texture(AssetFile(path)).max() == 15
    with zipfile.ZipFile(tmp_path / "site.zip", "w") as archive:
        archive.write(path, "belt.png")
    assert np.abs(read_texture(AssetFile(tmp_path / "site.zip", "belt.png")) - 255 * SCENE).max() <= 1.01


@pytest.mark.parametrize("suffix", ["jfif", "avif", "ppm", "jp2", "tga", "webp", "bmp", "HEIC", "heic.jpg"])
def test_other_formats_are_read(tmp_path, suffix):
    path = tmp_path / f"a.{suffix}"
    if "heic" in suffix.lower():
        pillow_heif.from_pillow(eight_bits(SCENE)).save(path, quality=95)
        assert not is_plain(path, SIZE)
    else:
        eight_bits(SCENE).save(path, quality=98)
    assert_shows(path, SCENE, 12)


def test_ink_and_transparency(tmp_path):
    def alone(name):
        (tmp_path / name).mkdir()
        return tmp_path / name / name

    eight_bits(SCENE).convert("CMYK").save(path := alone("ink.jpg"), quality=98)
    assert_shows(path, SCENE, 6)
    alpha = (_COLUMNS > 20)[..., None]
    eight_bits(np.dstack([SCENE, alpha])).save(path := alone("cut.png"))
    assert_shows(path, np.where(alpha, SCENE, 1))
    cv2.imwrite(str(path := alone("deep.png")), np.dstack([in_bits(SCENE[..., ::-1], 12), in_bits(alpha, 16)]))
    assert_shows(path, np.where(alpha, SCENE, 1))
    eight_bits(np.dstack([SCENE, 0 * alpha])).save(path := alone("padded.png"))
    assert_shows(path, SCENE)


@pytest.mark.parametrize("orientation", range(2, 9))
@pytest.mark.parametrize("suffix", ["jpg", "tif", "heic", "avif"])
def test_every_exif_turn(tmp_path, orientation, suffix):
    undone, exif = eight_bits(SCENE), Image.Exif()
    undone.getexif()[ExifTags.Base.Orientation] = {6: 8, 8: 6}.get(orientation, orientation)
    exif[ExifTags.Base.Orientation] = orientation
    stored = Image.fromarray(np.asarray(ImageOps.exif_transpose(undone)))
    pillow_heif.register_heif_opener()
    stored.save(path := tmp_path / f"a.{suffix}", exif=exif.tobytes(), **{} if suffix == "tif" else {"quality": 95})
    assert_shows(path, SCENE, 14)


def labels_for(path, sizes):
    images = [{"id": n, "file_name": name, "width": w, "height": h} for n, (name, (w, h)) in enumerate(sizes.items())]
    box = {"category_id": 1, "bbox": [4, 4, 8, 8], "area": 64}
    boxes = [box | {"id": image["id"], "image_id": image["id"]} for image in images]
    return dump(path, {"images": images, "annotations": boxes, "categories": [{"id": 1, "name": "nut"}]})


def test_check_overlays_and_the_report_show_pictures_as_they_were_labelled(tmp_path):
    exif, turned, stored = Image.Exif(), np.rot90(SCENE), np.abs(np.rot90(SCENE) * 2 - 1)
    exif[ExifTags.Base.Orientation] = 6
    eight_bits(turned).save(tmp_path / "upright.jpg", exif=exif, quality=98)
    eight_bits(stored).save(tmp_path / "stored.jpg", exif=exif, quality=98)
    cv2.imwrite(str(tmp_path / "deep.png"), in_bits(SCENE[:, ::-1, ::-1], 12))
    coco = labels_for(tmp_path / "coco.json", {"upright.jpg": SIZE, "stored.jpg": SIZE[::-1], "deep.png": SIZE})
    assert command("check", coco)[0] == 0
    output_of("overlays", coco, "-o", tmp_path / "drawn", "--show")
    output_of("report", coco, "-o", tmp_path / "report")
    page = (tmp_path / "report/labels/0_0.js").read_text()
    for number, scene in enumerate((SCENE, stored, SCENE[:, ::-1])):
        preview = f"previews_0/0/{number}_picture.jpg"
        assert preview in page
        for path in (tmp_path / f"drawn/{number:06d}.png", tmp_path / "report" / preview):
            assert np.abs(np.asarray(Image.open(path)) - 255 * scene).mean() < 3


def test_a_picture_that_cannot_be_read_is_named_and_never_skipped(tmp_path):
    eight_bits(SCENE).save(tmp_path / "a.jpg")
    (tmp_path / "a.CR2").write_bytes(b"raw")
    assert pictures_below(tmp_path) == [tmp_path / "a.jpg"]
    for name, message in (("b.CR2", "convert it"), ("b.heic", "b.heic"), ("b.tif", "b.tif")):
        (tmp_path / name).write_bytes(b"II*\0\xff\xff")
        assert message in refusal_of("occlude", tmp_path, "-o", tmp_path / "out")
        with pytest.raises(InputError, match=message):
            find_assets(Recipe(Path(), assets=AssetSettings(photos=tmp_path)))
        (tmp_path / name).unlink()
