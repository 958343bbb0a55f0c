# Procedures, render quality and randomisation, at equal numbers of images and steps. See docs/sim-to-real.md.
recipe: recipe.yaml
settings: {images: 150, render.quality: draft}   # what two CPU cores can do in an hour
test: data/coco.json
seeds: 2
training: {steps: 1000}

compare:
  procedures: [room_drop, room_float, hdri_drop, hdri_float]
  leave_out: [sensor, clutter, occlusion, light]
  variants:
    standard: {render.quality: standard}
    high: {render.quality: high}
    other scenes: {seed: 1}   # shows how much chance alone moves a score
