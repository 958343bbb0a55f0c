"""The heads' files."""

from pathlib import Path

from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor, nn

from ...core.errors import InputError, PartSynthError
from ...io.files import write_bytes


def write_weights(path: Path, module: nn.Module) -> None:
    write_bytes(path, save(finite_weights(module)))


def read_weights(path: Path) -> dict[str, Tensor]:
    try:
        return load_file(path)
    except (OSError, SafetensorError) as error:
        raise InputError(f"Cannot read {path}: {error}.") from None


def finite_weights(module: nn.Module) -> dict[str, Tensor]:
    weights = {name: tensor.cpu().contiguous() for name, tensor in module.state_dict().items()}
    if not all(tensor.isfinite().all() for tensor in weights.values()):
        raise PartSynthError("Training diverged. Try another seed, in another folder.")
    return weights
