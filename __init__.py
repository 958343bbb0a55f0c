"""PartSynth: labelled synthetic datasets from CAD assemblies. A Blender extension and a Python package at once."""

# Nothing is imported here: the command line and most of the library run without Blender.


def register() -> None:
    from .registration import register_all

    register_all()


def unregister() -> None:
    from .registration import unregister_all

    unregister_all()
