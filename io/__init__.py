"""Files in and out: CAD sources, assets and the dataset formats. No bpy."""
