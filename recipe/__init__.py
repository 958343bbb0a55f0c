"""The settings, declared once, and the YAML that holds them. No bpy."""
