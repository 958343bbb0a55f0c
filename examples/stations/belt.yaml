# make_files.py writes the STEP files.
source: parts.step
classes: [ring, clip, bracket, nut, bolt]
images: 24
procedures: {station: 1}
station:
  scenery: conveyor.step
  feed: belt
  region_mm: [[-100, -58, 0], [100, 58, 40]]
  belt_mm_per_frame: [25, 0, 0]
parts: {instances_per_class: [1, 2]}
camera: {mount_m: [0, 0, 0.2]}
light: {rigs: bar}
materials: {by_class: {ring: brass, clip: steel, bracket: stainless, nut: zinc-plated, bolt: zinc-plated}}
