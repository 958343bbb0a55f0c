"""The scene builders: placement, backdrop, light, materials and views. No bpy."""
