"""Parts settling under gravity, in Blender's rigid body world."""
