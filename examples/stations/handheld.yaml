# make_files.py writes the STEP file.
source: parts.step
classes: [bracket, nut, bolt]
images: 20
camera: {subject_size: [0.15, 0.9], roll_deg: [-45, 45]}
sensor: {motion_px: [0, 7], defocus_px: [0, 6], jpeg_share: 0.8, monochrome: 0}
materials: {by_class: {bracket: stainless, nut: zinc-plated, bolt: zinc-plated}}
