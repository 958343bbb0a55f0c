"""Plans as Blender objects: physics and Cycles. Draws no random numbers."""
