"""What a model's folder holds."""

RECORD = "model.json"
SEEN = "pictures.sha256"
WEIGHTS = "head.safetensors"
CHECKPOINT = "checkpoint.pt"
OTHERS_FILES = "trainer"
