"""Names, part lists and part folders, on the standard library alone, so that the FreeCAD macros can carry a copy."""
