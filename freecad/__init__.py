"""The two FreeCAD macros, and the package that holds their logic."""
