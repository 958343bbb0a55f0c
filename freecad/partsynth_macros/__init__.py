"""The macros' logic. `errors`, `names`, `lists` and `part_folder` need only the standard library, so PartSynth
uses them too; the other modules need FreeCAD.
"""
