# Eight scanned objects from LM-O, with every setting at its default but the camera and the up axis. See docs/sim-to-real.md.
source: data/models
parts: {up: z}  # these models stand on their base
images: 2000
split: train                  # photographs are the test
outputs: [coco, yolo]
camera:
  calibration: data/camera.json
  distance_m: [0.5, 1.5]      # the working distance, roughly
