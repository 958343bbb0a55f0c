# make_files.py writes the STEP files.
source: parts.step
classes: [nut, bolt, bracket]
images: 20
procedures: {station: 1}
station:
  scenery: fixture.step
  feed: placed
  places:
    - {class: nut, position_mm: [-54, 28, -3]}
    - {class: nut, position_mm: [-18, 28, -3]}
    - {class: nut, position_mm: [18, 28, -3]}
    - {class: nut, position_mm: [54, 28, -3]}
    - {class: bolt, position_mm: [-54, 0, 0]}
    - {class: bolt, position_mm: [18, 0, 0]}
    - {class: bracket, position_mm: [-40, -30, 0]}
    - {class: bracket, position_mm: [40, -30, 0]}
  tolerance_mm: 0.8
  tolerance_deg: 4
camera: {mount_m: [0, -0.07, 0.19]}
light: {rigs: dome}
materials: {by_class: {nut: brass, bolt: zinc-plated, bracket: stainless}}
