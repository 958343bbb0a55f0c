# Which training set works best? See docs/validation.md. Paths are relative to this file.
recipe: ../demo/recipe.yaml
settings: {images: 500, render.quality: standard}   # for every variant
test: photographs/test         # any label set; it must not change once the study has begun
real: photographs/train        # other photographs, for the reference and real_images
seeds: 3
goal: 0.9                      # mAP50

compare:
  procedures: [room_drop, hdri_float, float_assembly]
  leave_out: [sensor, clutter, occlusion, light, materials]
  variants:
    draft: {render.quality: draft}
  sizes: [50, 100, 200]
  real_images: [10, 20, 40]
  real_shares: [0.2]
  matrix: 50

sign_off:
  arm: 20 real fine-tuned      # the variant to judge
  precision: 0.9               # as a fraction of that of the variant `real only`
  recall: 0.95
  not_covered: [Oily parts, The night shift's light]
