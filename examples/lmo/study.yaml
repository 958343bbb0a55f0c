# Procedures, picture quality and randomisation, at equal numbers of pictures and steps. See docs/sim-to-real.md.
recipe: recipe.yaml
settings: {images: 500}
test: data/coco.json
seeds: 3
goal: 0.7

compare:
  procedures: [room_drop, room_float, hdri_drop, hdri_float]
  leave_out: [sensor, clutter, occlusion, light]
  variants:
    draft: {render.quality: draft}
    high: {render.quality: high}
    other scenes: {seed: 1}   # shows how much chance alone moves a score
