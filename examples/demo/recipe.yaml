# make_assembly.py writes demo.step.
source: demo.step
classes: [manhole-box, geometric-plate, bracket]
images: 20

# So that so few images show all five procedures.
procedures: all
views_per_scene: 2
