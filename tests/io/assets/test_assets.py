import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from partsynth.batch.inputs import input_hashes
from partsynth.core.errors import InputError
from partsynth.core.plan import AssetFile
from partsynth.io.assets.library import find_assets, read_texture
from partsynth.recipe.settings import AssetSettings, Recipe


def save_pictures(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        Image.effect_noise((64, 64), 50).save(folder / name)


def found(*folders, **named):
    return find_assets(Recipe(Path(), assets=AssetSettings(*folders, **named)))


def names(files):
    return sorted(file.member or file.path.name for file in files)


def test_real_downloads_give_their_colour_maps_and_panoramas(shared):
    assets = found(shared / "data/assets", shared / "data/assets")
    assert names(assets.textures) == [
        "Concrete034_1K-JPG_Color.jpg",
        "Metal032_1K_Color.jpg",
        "metal_plate_02_diff_1k.jpg",
    ]
    assert len(assets.hdris) == 4


def test_any_resolution_counts_once_zipped_or_not(tmp_path):
    folder = tmp_path / "cc0"
    save_pictures(
        folder,
        *(f"Tiles001_{k}K-PNG/Tiles001_{k}K-PNG_{kind}.png" for k in (1, 2, 16) for kind in ("Color", "Roughness")),
    )
    save_pictures(
        folder, "rough_wood_8k/textures/rough_wood_diff_8k.jpg", "rough_wood_8k/textures/rough_wood_arm_8k.jpg"
    )
    save_pictures(tmp_path / "zip", "Wood049_4K-JPG_Color.jpg", "Wood049.png")
    shutil.make_archive(folder / "Wood049_4K-JPG", "zip", tmp_path / "zip")
    for name in ("hall_2k.hdr", "hall_4k.hdr", "rough_wood_nor_gl_8k.exr", "sheet_metal_4k.hdr"):
        (folder / name).write_bytes(b"#?RADIANCE")
    assets = found(folder, folder)
    assert names(assets.textures) == ["Tiles001_2K-PNG_Color.png", "Wood049_4K-JPG_Color.jpg", "rough_wood_diff_8k.jpg"]
    assert names(assets.hdris) == ["hall_4k.hdr", "sheet_metal_4k.hdr"]
    assert [read_texture(file).shape for file in assets.textures] == [(64, 64, 3)] * 3


def test_linked_folders_are_followed_once(tmp_path):
    save_pictures(tmp_path / "library", "Wood049_Color.jpg")
    (tmp_path / "chosen").mkdir()
    (tmp_path / "chosen/wood").symlink_to(tmp_path / "library")
    (tmp_path / "library/loop").symlink_to(tmp_path / "chosen")
    assert names(found(tmp_path / "chosen").textures) == ["Wood049_Color.jpg"]


def test_large_and_16_bit_textures(tmp_path):
    Image.new("RGB", (8192, 4096), (10, 200, 30)).save(tmp_path / "big.jpg")
    Image.fromarray(np.full((8, 8), 0x4000, np.uint16)).save(tmp_path / "grey.png")
    assert read_texture(AssetFile(tmp_path / "big.jpg")).shape == (1024, 2048, 3)
    assert (read_texture(AssetFile(tmp_path / "grey.png")) == 0x40).all()


def test_a_zipped_hdri_is_read(blender, shared, tmp_path):
    from partsynth.scene.images import hdri_pixels

    plain = shared / "data/assets/hdris/autoshop_01_1k.hdr"
    with zipfile.ZipFile(tmp_path / "shop.zip", "w") as archive:
        archive.write(plain, "../../shop_1K-HDR.hdr")
    (zipped,) = found(hdris=tmp_path).hdris
    assert (hdri_pixels(zipped) == hdri_pixels(AssetFile(plain))).all()


def test_bad_assets_are_named(tmp_path):
    with pytest.raises(InputError, match="is not a folder"):
        found(textures=tmp_path / "none")
    with pytest.raises(InputError, match="holds no colour map"):
        found(textures=tmp_path)
    (tmp_path / "hall.hdr").write_text("<html>404</html>")
    with pytest.raises(InputError, match=r"hall\.hdr is not an HDR"):
        found(hdris=tmp_path)
    save_pictures(tmp_path, "a_Color.jpg")
    (tmp_path / "a_Color.jpg").write_bytes((tmp_path / "a_Color.jpg").read_bytes()[:900])
    with pytest.raises(InputError, match=r"a_Color\.jpg cannot be read"):
        read_texture(AssetFile(tmp_path / "a_Color.jpg"))


def test_one_changed_byte_changes_the_assets_hash(tmp_path):
    path = tmp_path / "hall.hdr"
    hashes = set()
    for byte in (b"a", b"b"):
        path.write_bytes(b"#?RADIANCE" + bytes(300_000) + byte + bytes(900_000))
        hashes.add(input_hashes([], [], found(hdris=tmp_path))["assets.hdris"])
    assert len(hashes) == 2
