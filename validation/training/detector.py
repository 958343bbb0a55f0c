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
from PIL import Image
from safetensors import SafetensorError
from safetensors.torch import load_file, save

from ...core.errors import InputError, PartSynthError
from ...core.geometry.transforms import Array
from ...core.progress import ahead, counted
from ...core.seeds import stream
from ...io.datasets.sets import ImageSet, Sample
from ...io.files import replacing, write_bytes
from ...io.images import content_hash, fitted, open_picture
from ..metrics.predictions import Row
from .backbone import Backbone
from .head import ABSENT, IGNORED, Head, cell_centres, detections, loss
from .model import CHECKPOINT, WEIGHTS, Model

BATCH, RATE, FINE_TUNING_RATE, WEIGHT_DECAY, WARM_UP_FRACTION = 4, 4e-3, 1e-3, 0.05, 0.05
CHECKPOINT_EVERY_S = 20


class Features:
    """The backbone's view of pictures, kept in a folder under a hash of what it was made from."""

    def __init__(self, backbone: Backbone, longer_side: int, folder: Path | None) -> None:
        self.backbone, self._longer_side, self._folder = backbone, longer_side, folder

    def each(self, samples: Sequence[Sample], what: str) -> Iterator[Array]:
        for sample, found in zip(counted(samples, what), ahead(self._kept_or_picture, samples), strict=True):
            yield found if isinstance(found, np.ndarray) else self._made(sample, found)

    def kept(self, sample: Sample) -> Array:
        """Once `each` has passed it."""
        path = self._path(sample)
        assert path
        return np.load(path, mmap_mode="r")

    def cells_per_pixel(self, sample: Sample) -> Array:
        return np.tile(np.divide(self._size(sample), sample.size) / self.backbone.patch, 2)

    def _size(self, sample: Sample) -> tuple[int, int]:
        return fitted(sample.size, self._longer_side, self.backbone.patch)

    def _path(self, sample: Sample) -> Path | None:
        kind = "{}_{}x{}".format(self.backbone.hash[:16], *self._size(sample))
        return self._folder and self._folder / kind / f"{content_hash(sample.path)}.npy"

    def _kept_or_picture(self, sample: Sample) -> Array | Image.Image:
        is_kept = (path := self._path(sample)) and path.is_file()
        return self.kept(sample) if is_kept else open_picture(sample.path, sample.size, self._size(sample))

    def _made(self, sample: Sample, picture: Image.Image) -> Array:
        features = self.backbone.feature_map(picture)
        if self._folder and (path := self._path(sample)):
            lock = FileLock(self._folder / ".lock")  # several runs may share the folder
            with lock, replacing(path) as temporary, temporary.open("wb") as file:
                np.save(file, features)
        return features


def fit(images: ImageSet, features: Features, folder: Path, steps: int, seed: int, start: Model | None) -> None:
    """Each step's randomness follows from its number, so a resumed run ends with the same weights."""
    shape = np.max([grid.shape for grid in features.each(images.samples, "Features")], axis=0)
    truth, device = _truth(images, features), features.backbone.device
    rounds = range(-(-steps * BATCH // len(images.samples)))
    order = np.concatenate([stream(seed, number, "order").permutation(len(images.samples)) for number in rounds])

    def batch(step: int) -> tuple[torch.Tensor, torch.Tensor]:
        places = order[step * BATCH : (step + 1) * BATCH]
        maps = np.zeros((BATCH, *shape), np.int8)
        for padded, grid in zip(maps, (features.kept(images.samples[place]) for place in places.tolist()), strict=True):
            padded[: grid.shape[0], : grid.shape[1]] = grid
        return torch.from_numpy(maps), torch.from_numpy(truth[places])

    torch.manual_seed(seed)
    head = _placed(_loaded(start.folder) if start else Head(int(shape[2]), len(images.classes)), features).train()
    optimiser = torch.optim.AdamW(head.parameters(), weight_decay=WEIGHT_DECAY, fused=True)
    done, saved_at = 0, time.monotonic()
    if (folder / CHECKPOINT).is_file():
        done, weights, moments = torch.load(folder / CHECKPOINT, map_location="cpu", weights_only=True)
        head.load_state_dict(weights)
        optimiser.load_state_dict(moments)
    for step, inputs in zip(counted(range(done, steps), "Steps"), ahead(batch, range(done, steps), 1), strict=True):
        torch.manual_seed(int(stream(seed, step, "dropout").integers(2**31)))
        schedule = min((step + 1) / (WARM_UP_FRACTION * steps), 1 - step / steps)
        optimiser.param_groups[0]["lr"] = (FINE_TUNING_RATE if start else RATE) * schedule
        maps, wanted = (tensor.to(device) for tensor in inputs)
        optimiser.zero_grad()
        loss(*_forward(head, maps, features.backbone), cell_centres(maps), wanted).backward()
        optimiser.step()
        if time.monotonic() - saved_at >= CHECKPOINT_EVERY_S:
            with replacing(folder / CHECKPOINT) as temporary:
                torch.save((step + 1, _finite_weights(head), optimiser.state_dict()), temporary)
            saved_at = time.monotonic()
    write_bytes(folder / WEIGHTS, save(_finite_weights(head)))


def detect(images: ImageSet, features: Features, model: Model) -> Iterator[Row]:
    head, class_ids = _placed(_loaded(model.folder), features).eval(), list(model.classes)
    for picture, grid in enumerate(features.each(images.samples, "Pictures")):
        sample = images.samples[picture]
        with torch.inference_mode():
            logits, boxes = _forward(head, torch.tensor(grid[None], device=features.backbone.device), features.backbone)
            corners, classes, scores = detections(logits[0], boxes[0])
        corners = (corners / features.cells_per_pixel(sample)).clip(0, np.tile(sample.size, 2))
        for (left, top, right, bottom), position, score in zip(corners, classes, scores, strict=True):
            if right > left and bottom > top:
                yield picture, class_ids[position], left, top, right - left, bottom - top, score


def _finite_weights(head: Head) -> dict[str, torch.Tensor]:
    weights = {name: tensor.cpu().contiguous() for name, tensor in head.state_dict().items()}
    if not all(tensor.isfinite().all() for tensor in weights.values()):
        raise PartSynthError("Training diverged. Try another seed, in another folder.")
    return weights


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


def _forward(head: Head, maps: torch.Tensor, backbone: Backbone) -> tuple[torch.Tensor, torch.Tensor]:
    with torch.autocast(backbone.device.type, torch.bfloat16, enabled=backbone.dtype == torch.bfloat16):
        return head(maps.to(backbone.dtype))


def _truth(images: ImageSet, features: Features) -> Array:
    """For `loss`, with as many rows for each picture as the fullest needs."""
    positions = {class_id: position for position, class_id in enumerate(images.classes)}
    most = max(1, *(len(sample.labels) for sample in images.samples))
    table = np.tile(np.array([0, 0, 1, 1, ABSENT], np.float32), (len(images.samples), most, 1))
    for padded, sample in zip(table, images.samples, strict=True):
        corners = np.array([label.box for label in sample.labels]).reshape(-1, 2, 2).cumsum(axis=1).reshape(-1, 4)
        classes = [IGNORED if label.ignored else positions[label.class_id] for label in sample.labels]
        rows = np.column_stack([corners.clip(0, np.tile(sample.size, 2)) * features.cells_per_pixel(sample), classes])
        rows = rows[(rows[:, 2:4] > rows[:, :2]).all(axis=1)]
        padded[: len(rows)] = rows
    return table
