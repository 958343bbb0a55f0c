"""Every panel and list is drawn in its main states.

The bpy module has no window, and so no real layout. `Layout` stands in for one, and holds each call against Blender's
description of UILayout, of the property and of the operator.
"""

import re
import time
from types import SimpleNamespace

import bpy
import pytest
from faults import tiny_recipe

import partsynth
from partsynth import registration
from partsynth.addon import activity, preferences
from partsynth.operators.generate import _start
from partsynth.operators.parts import import_menu_entry
from partsynth.recipe.text import load_recipe

PANELS = [item for item in registration.CLASSES if issubclass(item, bpy.types.Panel)]
PLAIN_TYPES = {"BOOLEAN": bool, "INT": int, "FLOAT": int | float, "STRING": str}


def check_value(described, value):
    if described.type == "ENUM":
        assert value in described.enum_items, f"{described.identifier} has no {value!r}"
    elif described.type in PLAIN_TYPES:
        assert isinstance(value, PLAIN_TYPES[described.type]), f"{described.identifier} cannot be {value!r}"


class Properties:
    """Takes only the values that Blender's type has."""

    def __init__(self, rna):
        vars(self)["rna"] = rna

    def __setattr__(self, name, value):
        assert name in self.rna.properties, f"{self.rna.identifier} has no {name}"
        check_value(self.rna.properties[name], value)


class Layout(Properties):
    """`shown` collects the texts, properties and operators of a layout and of all within it."""

    def __init__(self, context, shown):
        super().__init__(bpy.types.UILayout.bl_rna)
        vars(self).update(context=context, shown=shown)

    def __getattr__(self, name):
        assert name in self.rna.functions, f"UILayout has no {name}"
        return lambda *values, **named: self.call(self.rna.functions[name], values, named)

    def call(self, function, values, named):
        inputs = {item.identifier: item for item in function.parameters if not item.is_output}
        given = dict(zip([name for name, item in inputs.items() if item.is_required], values, strict=True)) | named
        for name, value in given.items():
            assert name in inputs, f"{function.identifier} takes no {name}"
            check_value(inputs[name], value)
        self.shown.extend(given[name] for name in ("text", "property", "operator") if name in given)
        for owner, name in (("data", "property"), ("dataptr", "propname"), ("active_dataptr", "active_propname")):
            if owner in given:
                assert given[name] in given[owner].bl_rna.properties, f"there is no property {given[name]}"
        match function.identifier:
            case "operator":
                group, name = given["operator"].split(".")
                assert name in dir(getattr(bpy.ops, group)), f"there is no operator {given['operator']}"
                return Properties(getattr(getattr(bpy.ops, group), name).get_rna_type())
            case "prop_enum":
                check_value(given["data"].bl_rna.properties[given["property"]], given["value"])
            case "template_list":
                self.draw_list(getattr(bpy.types, given["listtype_name"]), given["dataptr"], given["propname"])
        layouts = [Layout(self.context, self.shown) for item in function.parameters if item.is_output]
        return layouts[0] if len(layouts) == 1 else layouts

    def draw_list(self, kind, data, name):
        view, items = instance_of(kind, self, bitflag_filter_item=1 << 30), getattr(data, name)
        view.draw_filter(self.context, self)
        flags = view.filter_items(self.context, data, name)[0] or [1] * len(items)
        for item, flag in zip(items, flags, strict=True):
            if flag:
                view.draw_item(self.context, self, data, item, 0, data, "")


def instance_of(kind, layout, **more):
    """Only Blender can make an instance of a registered class, so this is one of a plain copy."""
    ours = [base for base in reversed(kind.__mro__) if base.__module__.startswith("partsynth")]
    members = {name: value for base in ours for name, value in vars(base).items() if not name.startswith("__")}
    return type(kind.__name__, (), members | {"layout": layout, "bl_rna": kind.bl_rna} | more)()


def new_layout():
    region, chosen = SimpleNamespace(width=600), SimpleNamespace(system=SimpleNamespace(ui_scale=1))
    return Layout(SimpleNamespace(scene=bpy.context.scene, region=region, preferences=chosen), [])


def sidebar():
    """All that the panels show, with every sub-panel open."""
    layout = new_layout()
    for kind in PANELS:
        panel = instance_of(kind, layout)
        if hasattr(panel, "draw_header"):
            panel.draw_header(layout.context)
        panel.draw(layout.context)
    return layout.shown


def has(shown, pattern):
    return bool(re.search(pattern, " ".join(shown)))


@pytest.fixture
def settings(blender):
    partsynth.register()
    yield blender.context.scene.partsynth
    partsynth.unregister()


@pytest.mark.parametrize(
    "draw",
    [
        lambda layout, _: layout.label(text="", icon="NO_SUCH_ICON"),
        lambda layout, _: layout.label(caption=""),
        lambda layout, _: layout.label(text=3),
        lambda layout, _: layout.carousel(),
        lambda layout, _: setattr(layout.row(), "alignment", "MIDDLE"),
        lambda layout, _: layout.operator("partsynth.nothing"),
        lambda layout, _: setattr(layout.operator("partsynth.build_scene"), "nothing", 1),
        lambda layout, _: setattr(layout.operator("partsynth.build_scene"), "procedure", "nothing"),
        lambda layout, settings: layout.prop(settings, "nothing"),
        lambda layout, settings: layout.prop_enum(settings, "outputs", "nothing"),
    ],
)
def test_the_layout_refuses_what_blender_does_not_have(settings, draw):
    with pytest.raises(AssertionError):
        draw(new_layout(), settings)


def test_an_empty_file_shows_how_to_begin_and_every_setting(settings):
    from partsynth.addon.fields import FIELDS

    shown = sidebar()
    assert [panel.bl_label for panel in PANELS[:4]] == ["Parts", "Procedures", "Generate", "Settings"]
    assert has(shown, "Import CAD files") and "partsynth.generate" in shown and "partsynth.resume" not in shown
    assert {name for key, field in FIELDS.items() if key != "source" for name in field.properties()} <= set(shown)


def test_the_preferences_and_the_import_menu(settings):
    layout = new_layout()
    instance_of(preferences.Preferences, layout).draw(layout.context)
    import_menu_entry(SimpleNamespace(layout=layout), layout.context)
    assert {"textures", "hdris", "device", "workers", "partsynth.import_parts"} <= set(layout.shown)


def test_the_list_of_parts_its_search_and_its_classes(settings, demo_step):
    bpy.ops.partsynth.import_parts(filepath=str(demo_step))
    size = "280x190x6".replace("x", "\N{MULTIPLICATION SIGN}")
    assert {"nut (6)", size, "Tick the parts to label."} <= set(sidebar())
    settings.rows["bolt"].is_target, settings.search, settings.notes = True, "bolt", "A note of the reader."
    shown = sidebar()
    assert {"bolt (6)", "1 class: bolt", "A note of the reader."} <= set(shown) and "nut (6)" not in shown


def test_a_run_that_fails_shows_why_until_that_is_dismissed(settings, tmp_path):
    (tmp_path / "thesis.docx").touch()
    _start(settings, load_recipe(tiny_recipe(tmp_path)), tmp_path)
    assert {"Starting...", "partsynth.cancel"} <= set(sidebar())
    while activity.dataset.running:
        activity.dataset.update()
        time.sleep(0.02)
    assert has(shown := sidebar(), "is not a PartSynth dataset") and "partsynth.dismiss" in shown
    bpy.ops.partsynth.dismiss()
    assert "partsynth.dismiss" not in sidebar()


def test_a_run_from_its_start_to_its_report(settings, tmp_path, monkeypatch):
    _start(settings, load_recipe(tiny_recipe(tmp_path, images=2, procedures="hdri_float")), tmp_path / "out")
    work = activity.dataset.work
    work.wait()
    monkeypatch.setattr(activity.Slot, "icon_id", 1)  # without a window, Blender loads no preview
    assert has(shown := sidebar(), "Done: 2 images. Labels: block") and has(shown, "CPU")
    assert {"Open Folder", "Report", "partsynth.show_picture"} <= set(shown) and "partsynth.resume" not in shown
    (tmp_path / "out/dataset.json").write_bytes(b"")
    assert "partsynth.resume" in sidebar()

    monkeypatch.setattr(type(work), "running", True)
    assert "Checking 2 / 2" in sidebar()
    work.checked, work.done = 0, 1
    assert has(sidebar(), r"1 / 2, \d:\d\d:\d\d left")


def test_an_estimate_and_a_built_scene(settings, monkeypatch):
    for slot in (activity.estimate, activity.sample):
        monkeypatch.setattr(slot, "work", SimpleNamespace(running=True, result={"text": "Time: 1 s"}, close=list))
    assert {"Estimating...", "Building the scene..."} <= set(sidebar())
    activity.estimate.work.running = activity.sample.work.running = False
    built = bpy.data.scenes.new("PartSynth: hdri_drop, scene 2")
    built.partsynth.home, built.partsynth.built_procedure = settings.id_data, "hdri_drop"
    with bpy.context.temp_override(scene=built):
        assert {"Time: 1 s", "HDRI Drop, Scene 2", "Next", "Preview", "partsynth.close_scene"} <= set(sidebar())
