"""The reference detector: a head that learns on the features of a frozen backbone.

The backbone costs some forty times what the head does. Frozen, it sees each picture once, however many steps, seeds and
mixes follow, and it cannot unlearn what real photographs look like.
"""

import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import torch
from filelock import FileLock
from safetensors import SafetensorError
from safetensors.torch import load_file, save

from ..core.errors import InputError, PartSynthError
from ..core.seeds import stream
from ..io.files import replacing, write_bytes
from .backbone import Backbone
from .head import Head, cell_centres, detections, loss
from .model_files import CHECKPOINT, WEIGHTS
from .pictures import content_hash, fitted, open_picture
from .predictions import Row
from .progress import counted
from .sets import ImageSet, Sample

BATCH, RATE, FINE_TUNING_RATE, WEIGHT_DECAY, WARM_UP_SHARE = 4, 4e-3, 1e-3, 0.05, 0.05
CHECKPOINT_EVERY_S = 20


class Features:
    """The backbone's view of pictures, kept in a folder under a hash of what it was made from."""

    def __init__(self, backbone: Backbone, longer_side: int, folder: Path | None) -> None:
        self.backbone, self._longer_side, self._folder = backbone, longer_side, folder

    def of(self, sample: Sample) -> torch.Tensor:
        size = fitted(sample.size, self._longer_side, self.backbone.patch)
        name = f"{self.backbone.hash[:16]}_{size[0]}x{size[1]}/{content_hash(sample.path)}.npy"
        if self._folder and (self._folder / name).is_file():
            return torch.from_numpy(np.load(self._folder / name))
        features = self.backbone.feature_map(open_picture(sample.path, sample.size, size))
        if self._folder:
            lock = FileLock(self._folder / ".lock")  # several runs may share the folder
            with lock, replacing(self._folder / name) as temporary, temporary.open("wb") as file:
                np.save(file, features)
        return torch.from_numpy(features)

    def cells_per_pixel(self, sample: Sample) -> np.ndarray:
        size = fitted(sample.size, self._longer_side, self.backbone.patch)
        return np.tile(np.divide(size, sample.size) / self.backbone.patch, 2)


def fit(images: ImageSet, features: Features, folder: Path, steps: int, seed: int, start: Path | None) -> None:
    """Each step's randomness follows from its number, so a resumed run ends with the same weights."""
    for sample in counted(images.samples, "Features"):
        channels = features.of(sample).shape[2]
    positions = {class_id: position for position, class_id in enumerate(images.classes)}
    torch.manual_seed(seed)
    head = _placed(_loaded(start) if start else Head(channels, len(positions)), features).train()
    optimiser = torch.optim.AdamW(head.parameters(), weight_decay=WEIGHT_DECAY, fused=True)
    done, saved_at = 0, time.monotonic()
    if (folder / CHECKPOINT).is_file():
        done, weights, moments = torch.load(folder / CHECKPOINT, map_location="cpu", weights_only=True)
        head.load_state_dict(weights)
        optimiser.load_state_dict(moments)
    rounds = range(-(-steps * BATCH // len(images.samples)))
    order = np.concatenate([stream(seed, number, "order").permutation(len(images.samples)) for number in rounds])
    for step in counted(range(done, steps), "Steps"):
        torch.manual_seed(int(stream(seed, step, "dropout").integers(2**31)))
        schedule = min((step + 1) / (WARM_UP_SHARE * steps), 1 - step / steps)
        optimiser.param_groups[0]["lr"] = (FINE_TUNING_RATE if start else RATE) * schedule
        samples = [images.samples[place] for place in order[step * BATCH : (step + 1) * BATCH]]
        truth = [_truth(sample, positions, features) for sample in samples]
        logits, boxes, centres = _forward(head, samples, features)
        error = loss(logits, boxes, centres, truth)
        if not error.isfinite():
            raise PartSynthError(f"Training diverged at step {step}. Try another seed, in another folder.")
        optimiser.zero_grad()
        error.backward()
        optimiser.step()
        if time.monotonic() - saved_at >= CHECKPOINT_EVERY_S:
            with replacing(folder / CHECKPOINT) as temporary:
                torch.save((step + 1, head.state_dict(), optimiser.state_dict()), temporary)
            saved_at = time.monotonic()
    write_bytes(folder / WEIGHTS, save({name: own.cpu().contiguous() for name, own in head.state_dict().items()}))


def detect(images: ImageSet, features: Features, folder: Path, class_ids: Sequence[int]) -> Iterator[Row]:
    head = _placed(_loaded(folder), features).eval()
    for picture, sample in enumerate(counted(images.samples, "Pictures")):
        with torch.inference_mode():
            logits, boxes, _ = _forward(head, [sample], features)
            corners, classes, scores = detections(logits[0], boxes[0])
        corners = (corners / features.cells_per_pixel(sample)).clip(0, np.tile(sample.size, 2))
        for (left, top, right, bottom), position, score in zip(corners, classes, scores, strict=True):
            if right > left and bottom > top:
                yield picture, class_ids[position], left, top, right - left, bottom - top, score


def _loaded(folder: Path) -> Head:
    try:
        weights = load_file(folder / WEIGHTS)
    except (OSError, SafetensorError) as error:
        raise InputError(f"Cannot read {folder / WEIGHTS}: {error}.") from None
    head = Head(weights["narrow.1.0.weight"].shape[1], len(weights["classes.bias"]))
    head.load_state_dict(weights)
    return head


def _placed(head: Head, features: Features) -> Head:
    return head.to(features.backbone.device, memory_format=torch.channels_last)


def _forward(head: Head, samples: Sequence[Sample], features: Features) -> tuple[torch.Tensor, ...]:
    maps, device, dtype = list(map(features.of, samples)), features.backbone.device, features.backbone.dtype
    batch = torch.zeros(len(maps), *np.max([own.shape for own in maps], axis=0), dtype=torch.int8)
    for padded, own in zip(batch, maps, strict=True):
        padded[: own.shape[0], : own.shape[1]] = own
    batch = batch.to(device).to(dtype)
    with torch.autocast(device.type, torch.bfloat16, enabled=dtype == torch.bfloat16):
        return *head(batch), cell_centres(batch)


def _truth(sample: Sample, positions: dict[int, int], features: Features) -> torch.Tensor:
    corners = np.array([label.box for label in sample.labels]).reshape(-1, 2, 2).cumsum(axis=1).reshape(-1, 4)
    classes = [-1 if label.ignored else positions[label.class_id] for label in sample.labels]
    rows = np.column_stack([corners.clip(0, np.tile(sample.size, 2)) * features.cells_per_pixel(sample), classes])
    return torch.tensor(rows[(rows[:, 2:4] > rows[:, :2]).all(axis=1)], dtype=torch.float32).to(
        features.backbone.device
    )
