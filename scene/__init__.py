"""Plans as Blender objects, and their pictures from Cycles. Draws no random numbers."""
