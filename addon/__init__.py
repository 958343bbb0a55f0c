"""What the add-on keeps in the open file and in the running Blender, for its operators and panels."""
