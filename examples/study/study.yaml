# Which training set works best? See docs/validation.md. Paths are relative to this file.
recipe: ../demo/recipe.yaml
settings: {images: 500, render.quality: standard}   # for every arm
test: photographs/test         # COCO or YOLO; frozen once the study has begun
real: photographs/train        # other photographs, for the reference and the real_images arms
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
  arm: 20 real fine-tuned
  precision: 0.9               # of the real-only reference's
  recall: 0.95
  not_covered: [Oily parts, The night shift's light]
