"""Comparing shapes: copies that an exporter did not instance, and symmetries. No bpy."""
