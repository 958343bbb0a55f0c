"""From a clean linear render to the picture that a camera would give. No bpy."""
