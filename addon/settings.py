"""What is saved in the .blend: the recipe's settings and the list of parts, on each scene."""

from typing import Any

import bpy
from bpy.props import BoolProperty, CollectionProperty, IntProperty, PointerProperty, StringProperty

from ..procedures.default_mix import default_mix
from . import part_rows
from .fields import FIELDS, by_user
from .widgets import path_property


class Member(bpy.types.PropertyGroup):
    object: PointerProperty(type=bpy.types.Object)


def _on_category(row: Any, _: Any) -> None:
    if by_user():
        part_rows.classes_edited(row.id_data.partsynth)


def _set_target(row: Any, value: bool) -> None:
    row.category = row.name if value else ""


class PartRow(bpy.types.PropertyGroup):
    """A part or sub-assembly, with the objects that show it."""

    category: StringProperty(
        name="Class", description="Its class in the labels. Empty: a distractor", update=_on_category
    )
    is_target: BoolProperty(
        name="Label This Part",
        description="Make it a class. Other parts are distractors",
        get=lambda row: bool(row.category),
        set=_set_target,
    )
    path: StringProperty()
    selector: StringProperty()
    kind: StringProperty()
    size: StringProperty()
    instances: IntProperty()
    flat: IntProperty(default=-1, description="1 or 0, or -1 until it is needed")
    members: CollectionProperty(type=Member)


class Settings(bpy.types.PropertyGroup):
    exact_numbers: StringProperty(default="{}")
    rows: CollectionProperty(type=PartRow)
    rows_version: StringProperty(description="Changes with the rows; caches are keyed by it")
    active_row: IntProperty(name="Part", get=part_rows.active_index, set=part_rows.activate)
    last_row: IntProperty()
    search: StringProperty(name="Search", description="Show parts with this in their name", options={"TEXTEDIT_UPDATE"})
    class_name: StringProperty(name="Class", description="The class to assign. Empty: each part's name")
    from_objects: BoolProperty(description="The parts are objects of this file, not a source file")
    has_assembly: BoolProperty()
    stated_classes: StringProperty(description="A loaded recipe's classes as JSON; they hold until a row is edited")
    class_names: StringProperty(default="[]", description="As JSON, in the order of their ids")
    flat_classes: IntProperty()
    notes: StringProperty()
    imported: PointerProperty(type=bpy.types.Collection)
    output: path_property(
        "DIR_PATH", name="Folder", description="Where the dataset goes. Empty: a new folder beside the parts"
    )
    last_output: StringProperty()
    home: PointerProperty(type=bpy.types.Scene, description="On a built scene: the scene whose settings it shows")
    built_procedure: StringProperty()
    built_turn: IntProperty()

    def default_mix(self) -> dict[str, float]:
        return default_mix(self.flat_classes / max(len(part_rows.class_names(self)), 1), self.has_assembly)


for _field in FIELDS.values():
    Settings.__annotations__.update(_field.properties())


def settings_in(context: Any) -> Any:
    return (context.scene.partsynth.home or context.scene).partsynth
