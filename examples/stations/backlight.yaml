# make_files.py writes the STEP file.
source: parts.step
classes: [ring, clip, nut]
images: 20
procedures: {station: 1}
station: {feed: loose}
parts: {instances_per_class: [1, 3]}
camera: {projection: telecentric, field_mm: 140}
light: {rigs: backlight}
sensor: {channels: mono, bits: 12, linear: true}
files: {picture: png}
materials: {by_class: {ring: brass, clip: steel, nut: zinc-plated}}
