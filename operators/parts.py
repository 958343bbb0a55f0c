"""Getting parts into the list, and giving them classes."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import bpy
from bpy.props import BoolProperty, CollectionProperty, EnumProperty, StringProperty
from bpy_extras.io_utils import ExportHelper, ImportHelper

from ..addon import part_rows
from ..addon.fields import FIELDS
from ..addon.recipes import mesh_settings
from ..core.errors import InputError, suggestion
from ..core.suffixes import CAD_SUFFIXES, MESH_SUFFIXES, ZIP_SUFFIX
from .base import Reporting, needs_home_scene

_HIDDEN: Any = {"HIDDEN", "SKIP_SAVE"}
_SOURCES = ";".join(f"*{suffix}" for suffix in (*CAD_SUFFIXES, ZIP_SUFFIX, *MESH_SUFFIXES))


class PARTSYNTH_OT_import_parts(Reporting, bpy.types.Operator):
    """Import a CAD assembly, or a file for each part. Choose no file to import the whole folder"""

    bl_idname = "partsynth.import_parts"
    bl_label = "Import Parts"
    bl_options = {"UNDO"}

    filepath: StringProperty(subtype="FILE_PATH", options=_HIDDEN)
    directory: StringProperty(subtype="DIR_PATH", options=_HIDDEN)
    files: CollectionProperty(type=bpy.types.OperatorFileListElement, options=_HIDDEN)
    filter_glob: StringProperty(default=_SOURCES, options=_HIDDEN)
    missing = staticmethod(needs_home_scene)

    def invoke(self, context: Any, event: Any) -> Any:
        if self.filepath or self.directory:  # dropped on the viewport
            return self.execute(context)
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def run(self, context: Any, settings: Any) -> None:
        from ..addon.importing import import_source, look_at

        names = tuple(item.name for item in self.files if item.name)
        if len(names) > 1 and any(name.lower().endswith(ZIP_SUFFIX) for name in names):
            raise InputError("Choose a zip archive alone, or unpack it.")
        if not (self.filepath or self.directory):
            raise InputError("Choose CAD files, meshes or a folder.")
        path = Path(bpy.path.abspath(self.directory if names else self.filepath or self.directory)).resolve()
        path, names = (path / names[0], ()) if len(names) == 1 else (path, names)
        import_source(settings, path, replace(mesh_settings(settings), files=names))
        if context.area and context.area.type == "VIEW_3D" and not bpy.app.background:
            look_at(context.area.spaces.active, settings.imported)


class PARTSYNTH_FH_parts(bpy.types.FileHandler):
    bl_idname = "PARTSYNTH_FH_parts"
    bl_label = "PartSynth Parts"
    bl_import_operator = PARTSYNTH_OT_import_parts.bl_idname
    # Blender goes by a name's last dot. Meshes are left to its importers, and zip archives to its installer.
    bl_file_extensions = ";".join(dict.fromkeys(suffix[suffix.rindex(".") :] for suffix in CAD_SUFFIXES))

    @classmethod
    def poll_drop(cls, context: Any) -> bool:
        return bool(context.area and context.area.type in ("VIEW_3D", "OUTLINER"))


def import_menu_entry(menu: Any, context: Any) -> None:
    menu.layout.operator(PARTSYNTH_OT_import_parts.bl_idname, text="PartSynth Parts (CAD, meshes)")


class PARTSYNTH_OT_use_selected(Reporting, bpy.types.Operator):
    """Use the selected objects as the parts, with their modifiers and materials"""

    bl_idname = "partsynth.use_selected"
    bl_label = "Use Selected"
    bl_options = {"UNDO"}

    @staticmethod
    def missing(context: Any, settings: Any) -> str:
        selected = next(iter(context.view_layer.objects.selected), None)
        return needs_home_scene(context, settings) or ("" if selected else "Select the objects to use")

    def run(self, context: Any, settings: Any) -> None:
        from ..addon.importing import use_objects

        use_objects(settings, list(context.view_layer.objects.selected))


class _OnRows(Reporting):
    @staticmethod
    def missing(context: Any, settings: Any) -> str:
        return "" if settings.rows else "Import parts first"


class PARTSYNTH_OT_assign_class(_OnRows, bpy.types.Operator):
    bl_idname = "partsynth.assign_class"
    bl_label = "Assign Class"
    bl_options = {"UNDO"}

    rows: EnumProperty(
        items=[("SELECTED", "Selected", "selected in the viewport"), ("LISTED", "Listed", "in the list")]
    )
    clear: BoolProperty(options={"SKIP_SAVE"})

    @classmethod
    def description(cls, context: Any, properties: Any) -> str:
        which = "selected in the viewport" if properties.rows == "SELECTED" else "that the search shows"
        return f"Make the parts {which} distractors" if properties.clear else f"Give the class to the parts {which}"

    def run(self, context: Any, settings: Any) -> None:
        rows = list(settings.rows)
        if self.rows == "LISTED":  # of a sub-assembly and its parts only one can be a class
            chosen = [i for i, found in enumerate(part_rows.matching(settings)) if found]
            chosen = chosen if self.clear else [i for i in chosen if rows[i].kind == "part"] or chosen
        else:
            by_object, selected = part_rows.row_by_object(settings), set(context.view_layer.objects.selected)
            known = {item for item in selected if item.session_uid in by_object}
            outermost = (i for i in known if self.clear or settings.from_objects or i.parent not in known)
            chosen = sorted({by_object[item.session_uid] for item in outermost})
        if not chosen:
            raise InputError("The search shows no part." if self.rows == "LISTED" else "No listed part is selected.")
        name = settings.class_name.strip()
        part_rows.assign(settings, {i: "" if self.clear else name or rows[i].name for i in chosen})


class PARTSYNTH_OT_load_categories(_OnRows, bpy.types.Operator, ImportHelper):
    """Take the classes from a CategoryList.csv"""

    bl_idname = "partsynth.load_categories"
    bl_label = "Load Category List"
    bl_options = {"UNDO"}

    filepath: StringProperty(subtype="FILE_PATH")
    filter_glob: StringProperty(default="*.csv;*.tsv", options=_HIDDEN)

    def run(self, context: Any, settings: Any) -> None:
        from ..addon.importing import show_classes
        from ..io.category_list import read_category_list
        from ..io.sources import read_source

        selectors = read_category_list(Path(bpy.path.abspath(self.filepath)))
        if not settings.from_objects:
            source = read_source(Path(FIELDS["source"].read(settings)), mesh_settings(settings))
            show_classes(settings, source, selectors)
            return
        by_name = {text: name for name, texts in selectors.items() for text in texts}
        names = [row.name for row in settings.rows]
        for unknown in by_name.keys() - set(names):
            raise InputError(f"The list names '{unknown}', which is not among the parts. {suggestion(unknown, names)}")
        part_rows.assign(settings, {index: by_name.get(name, "") for index, name in enumerate(names)}, selectors)


class PARTSYNTH_OT_save_categories(_OnRows, bpy.types.Operator, ExportHelper):
    """Save the parts and their classes as CategoryList.csv"""

    bl_idname = "partsynth.save_categories"
    bl_label = "Save Category List"
    filename_ext = ".csv"

    filepath: StringProperty(default="CategoryList.csv", subtype="FILE_PATH")
    filter_glob: StringProperty(default="*.csv", options=_HIDDEN)

    def run(self, context: Any, settings: Any) -> None:
        from ..core.portable.lists import part_list_bytes
        from ..io.files import write_bytes

        rank = {name: index for index, name in enumerate(part_rows.class_names(settings))}
        rows = sorted(settings.rows, key=lambda row: rank.get(row.category.strip(), len(rank)))  # order gives the ids
        table = [(row.path, row.name, row.kind, row.instances, row.category) for row in rows]
        write_bytes(Path(bpy.path.abspath(self.filepath)), part_list_bytes(table))
