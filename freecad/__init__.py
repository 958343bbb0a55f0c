"""The FreeCAD macros. PartSynth shares `partsynth_tables` with them, which needs only the standard library."""
