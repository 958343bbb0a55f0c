"""A pretrained DINOv2, which stays frozen: it tells pictures apart for `gap`, and sees for the reference detector."""

import hashlib
from collections.abc import Sequence
from functools import cache

import numpy as np
import torch
import transformers
from PIL import Image
from torch import Tensor
from torch.nn import functional

from ...core.errors import InputError
from ...core.geometry.transforms import Array

_MEAN, _DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
STEPS_PER_UNIT = 16
MAP_LAYERS, CROP_LAYERS = (3 / 4, 1), (1 / 3, 2 / 3, 5 / 6, 1)  # as fractions of the depth
CROPS_AT_ONCE, _PICTURES_AT_ONCE, _QUERIES_AT_ONCE = 50, 2, 800


def best_device() -> tuple[torch.device, torch.dtype]:
    """With bfloat16 only where the hardware has it; emulated, it is many times slower."""
    if torch.cuda.is_available():
        return torch.device("cuda"), torch.bfloat16 if torch.cuda.is_bf16_supported(False) else torch.float32
    if torch.backends.mps.is_available():
        return torch.device("mps"), torch.float32
    return torch.device("cpu"), torch.bfloat16 if torch.cpu.get_capabilities().get("avx512_bf16") else torch.float32


def _attention_in_blocks(_: object, query: Tensor, key: Tensor, value: Tensor, *__: object, **___: object) -> tuple:
    """PyTorch's fused attention gains nothing from a CPU's bfloat16, which makes these products twice as fast."""
    heads = zip(*(tensor.unbind(dim=1) for tensor in (query * query.shape[-1] ** -0.5, key, value)), strict=True)
    blocks = [[(rows @ k.mT).softmax(dim=-1) @ v for rows in q.split(_QUERIES_AT_ONCE, dim=1)] for q, k, v in heads]
    return torch.stack([torch.cat(head, dim=1) for head in blocks], dim=2), None


class Backbone(torch.nn.Module):
    def __init__(self, name: str, portable: bool = False) -> None:
        """A `portable` one is on the CPU and in float32, whatever the machine has."""
        super().__init__()
        transformers.logging.disable_progress_bar()
        try:
            config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
            if not config.model_type.startswith("dinov2"):
                raise InputError(f"{name} is a {config.model_type} model. The backbone must be a DINOv2.")
            model = transformers.AutoModel.from_pretrained(name, trust_remote_code=False, dtype=torch.float32)
        except (OSError, ValueError) as error:
            raise InputError(
                f"Cannot load the backbone '{name}': {str(error).splitlines()[0]} Name a DINOv2 model on Hugging Face, "
                "or, without a network, a folder with its config.json and model.safetensors."
            ) from None
        digest = hashlib.sha256()
        for _, weights in sorted(model.state_dict().items()):
            digest.update(weights.contiguous().numpy())
        self.hash, self.patch = digest.hexdigest(), int(config.patch_size)
        self.width, self._registers = int(config.hidden_size), getattr(config, "num_register_tokens", 0)
        self.device, self.dtype = (torch.device("cpu"), torch.float32) if portable else best_device()
        self._model = model.eval().to(self.device, self.dtype)
        if (self.device.type, self.dtype) == ("cpu", torch.bfloat16):
            transformers.AttentionInterface.register("in_blocks", _attention_in_blocks)
            model.set_attn_implementation("in_blocks")
        self._mean, self._deviation = torch.tensor([_MEAN, _DEVIATION], device=self.device)[..., None, None]

    def embeddings(self, pictures: Sequence[Image.Image]) -> Array:
        """One unit vector for each picture. They must be of one size."""
        tokens = self._forward(self.as_batch(pictures)).last_hidden_state.float()
        halves = tokens[:, 0], tokens[:, 1 + self._registers :].mean(dim=1)
        return (torch.cat([functional.normalize(half) for half in halves], dim=1) / 2**0.5).cpu().numpy()

    def feature_maps(self, pictures: Tensor) -> Tensor:
        """As bytes, by picture, row and column. The last layer knows what a thing is, an earlier one where it ends."""
        rows, columns = (side // self.patch for side in pictures.shape[2:])
        tokens = self._tokens(pictures, MAP_LAYERS, _PICTURES_AT_ONCE)
        return tokens[:, 1:].flatten(2).unflatten(1, (rows, columns))

    def crop_tokens(self, crops: Tensor) -> Tensor:
        """As bytes, by crop, token, layer of `CROP_LAYERS` and channel. The first token sums up its crop."""
        return self._tokens(crops, CROP_LAYERS, CROPS_AT_ONCE)

    def as_batch(self, pictures: Sequence[Image.Image | Array]) -> Tensor:
        """By picture, channel, row and column, from 0 to 1."""
        pixels = torch.from_numpy(np.stack([np.atleast_3d(picture) for picture in pictures]))
        return pixels.to(self.device).permute(0, 3, 1, 2) / 255

    def autocast(self) -> torch.autocast:
        return torch.autocast(self.device.type, torch.bfloat16, enabled=self.dtype == torch.bfloat16)

    def _tokens(self, batch: Tensor, depths: Sequence[float], at_once: int) -> Tensor:
        if not torch.compiler.is_exporting() and not len(batch):  # which the model refuses
            cells = batch.shape[2] * batch.shape[3] // self.patch**2
            return batch.new_zeros(0, 1 + cells, len(depths), self.width, dtype=torch.int8)
        results = []
        for some in [batch] if torch.compiler.is_exporting() else batch.split(at_once):
            layers = self._forward(some).hidden_states
            tokens = torch.stack([layers[round(depth * (len(layers) - 1))] for depth in depths], dim=2).float()
            tokens = torch.cat([tokens[:, :1], tokens[:, 1 + self._registers :]], dim=1)
            results.append((functional.layer_norm(tokens, [self.width]) * STEPS_PER_UNIT).round().clamp(-127, 127))
        return torch.cat([one.to(torch.int8) for one in results])

    @torch.no_grad()
    def _forward(self, batch: Tensor) -> transformers.utils.ModelOutput:
        return self._model(((batch - self._mean) / self._deviation).to(self.dtype), output_hidden_states=True)


load_backbone = cache(Backbone)
