"""Materials, threads and lights as people type them."""

from pathlib import Path

import pytest

from partsynth.core.errors import InputError
from partsynth.procedures.appearance.materials import FAMILIES
from partsynth.recipe.kinds import Place
from partsynth.recipe.material_names import COLOURS, NAMED
from partsynth.recipe.realism import LightSettings, MaterialSettings
from partsynth.recipe.schema import parse, plain
from partsynth.recipe.text import recipe_as_raw


def parsed(group, **raw):
    """What is written back into a dataset's recipe must read the same."""
    settings = parse(group, raw, Place("", Path()))
    assert parse(group, recipe_as_raw(plain(settings)), Place("", Path())) == settings
    return settings


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("Steel|mild steel|S235|metal", {"family": "steel"}),
        ("stainless|Stainless Steel|stainless_steel|AISI 316L|1.4301|A2|SS 304", {"family": "stainless"}),
        ("aluminium|Aluminum|6061-T6 aluminum|ALU", {"family": "aluminium"}),
        ("zinc-plated|zinc_plated|Zinc plated steel|steel, zinc plated|zincplated", {"family": "zinc_plated"}),
        ("black oxide|black-oxide|black_oxide|Black Oxide Steel|blackened steel", {"family": "black_oxide"}),
        ("PCB|FR-4|printed circuit board", {"family": "pcb"}),
        ("clear plastic|clear_plastic|acrylic|transparent PVC|polycarbonate", {"family": "clear_plastic"}),
        ("glass|clear glass", {"family": "glass"}),
        ("galvanized|hot-dip galvanised steel", {"family": "galvanised"}),
        ("cast iron|grey cast iron", {"family": "cast_iron"}),
        ("brushed stainless steel|304, brushed", {"family": "stainless", "finish": "brushed"}),
        ("black anodized aluminium", {"family": "anodised", "colour": COLOURS["black"]}),
        ("black PC|black polycarbonate|black PET|black POM", {"family": "plastic", "colour": COLOURS["black"]}),
        ("blue", {"colour": COLOURS["blue"]}),
        ("#1F4E9C|1f4e9c", {"colour": "#1f4e9c"}),
        ("machined", {"family": "machined"}),
    ],
)
def test_spellings_of_a_material(typed, meant):
    for text in typed.split("|"):
        assert parsed(MaterialSettings, by_class={"a": text}).by_class["a"] == meant, text


def test_every_name_has_a_look():
    assert set(NAMED) <= FAMILIES.keys()


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("auto", {}),
        ("M6", {"diameter_mm": 6}),
        ("m6 x 20", {"diameter_mm": 6}),
        ("M8x1", {"diameter_mm": 8, "pitch_mm": 1}),
        ("M2,5x0,35", {"diameter_mm": 2.5, "pitch_mm": 0.35}),
        ("M8x1x30", {"diameter_mm": 8, "pitch_mm": 1}),
        ("1/4-20 UNC", {"diameter_mm": 6.35, "pitch_mm": 1.27}),
        ("#10-32", {"diameter_mm": 4.826, "pitch_mm": 0.7937}),
        ({"size": "M6", "length_mm": "18", "left_hand": "yes"}, {"diameter_mm": 6, "length_mm": 18, "left_hand": True}),
    ],
)
def test_sizes_of_threads(typed, meant):
    assert parsed(MaterialSettings, threads={"a": typed}).threads["a"] == pytest.approx(meant, abs=1e-3)


def test_faces_surfaces_bars_and_colours_are_read():
    faces = {"a": {"face_at_mm": ["0", "0", "1"], "material": "red glass", "refract": "true"}}
    assert parsed(MaterialSettings, by_face=faces, surface="wood", by_colour={"FF0000": "brass"}).has_clear
    light = parsed(LightSettings, colour="660 nm", bars={"position_m": ["0", "0.1", "0.2"], "colour": "Red"})
    assert light.colour == "660nm" and light.bars == ({"position_mm": (0, 100, 200), "colour": "red"},)


@pytest.mark.parametrize(
    ("group", "raw", "message"),
    [
        (MaterialSettings, {"by_class": {"a": "stainles"}}, "Did you mean 'stainless'"),
        (MaterialSettings, {"by_class": {"a": "brass steel"}}, "one material"),
        (MaterialSettings, {"by_class": {"a": {"family": "steel", "refract": "true"}}}, "glass or clear plastic"),
        (MaterialSettings, {"surface": "glass"}, "scenery"),
        (MaterialSettings, {"threads": {"a": "G1/4"}}, "like M6"),
        (MaterialSettings, {"by_face": {"a": {"material": "brass"}}}, "face_at_mm"),
        (LightSettings, {"colour": "gren"}, "Did you mean 'green'"),
        (LightSettings, {"bars": {"length_mm": "100"}}, "position_mm"),
    ],
)
def test_what_cannot_be_meant_is_refused(group, raw, message):
    with pytest.raises(InputError, match=message):
        parsed(group, **raw)
