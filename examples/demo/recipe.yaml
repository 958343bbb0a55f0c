# `python tools/run.py demo` writes demo.step, with make_assembly.py.
source: demo.step
classes: [manhole-box, geometric-plate, bracket]
images: 20

# Equal weights and few views, so that 20 images show five procedures.
procedures: all
views_per_scene: 2
