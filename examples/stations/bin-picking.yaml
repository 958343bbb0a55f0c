# make_files.py writes the STEP files.
source: parts.step
classes: [ring, clip]
images: 20
procedures: {station: 1}
station:
  scenery: tote.step
  feed: pile
  region_mm: [[-90, -65, 0], [90, 65, 55]]
parts: {in_bin: [30, 60]}
camera: {mount_m: [0, -0.03, 0.26]}
materials: {by_class: {ring: brass, clip: zinc-plated}}
