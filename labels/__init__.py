"""Labels by ray casting: masks, depth and visibility. No bpy."""
