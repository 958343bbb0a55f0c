"""The training loop of every head, and the files that let it resume."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from ....core.progress import counted
from ....core.seeds import Random, stream
from ....io.files import replacing
from ...training.clock import Clock
from ..weights import finite_weights

WEIGHT_DECAY, WARM_UP_FRACTION, FEWEST_STEPS = 0.05, 0.05, 20
CHECKPOINT_EVERY_S = 20


@dataclass(frozen=True)
class Stage:
    """A piece of training. Its randomness follows from its name, so a resumed run ends with the same weights."""

    folder: Path
    seed: int
    clock: Clock
    name: str = ""

    def part(self, name: str, fraction: float) -> "Stage":
        return replace(self, name=f"{self.name} {name}".strip(), clock=self.clock.part(fraction))

    def random(self, number: int = 0) -> Random:
        """Seeds PyTorch too."""
        rng = stream(self.seed, number, self.name)
        torch.manual_seed(int(rng.integers(2**31)))
        return rng

    def saved(self) -> Any:
        path = self.folder / f"{self.name}.pt"
        return torch.load(path, map_location="cpu", weights_only=True) if path.is_file() else None

    def save(self, state: object) -> None:
        with replacing(self.folder / f"{self.name}.pt") as temporary:
            torch.save(state, temporary)


def optimise(module: nn.Module, loss_at: Callable[[int], Tensor], steps: int, rate: float, stage: Stage) -> None:
    """The rate falls to 0 by the last step or by the end of the stage's time, whichever comes first."""
    optimiser = torch.optim.AdamW(module.parameters(), weight_decay=WEIGHT_DECAY, fused=True)
    done, saved_at = 0, time.monotonic()
    if saved := stage.saved():
        done, weights, moments = saved
        module.load_state_dict(weights)
        optimiser.load_state_dict(moments)
    module.train()
    for step in stage.clock.while_running(counted(range(done, steps), stage.name), FEWEST_STEPS - done):
        stage.random(step)
        progress = max((step + 0.5) / steps, min(stage.clock.used, (step + 0.5) / FEWEST_STEPS, 1))
        optimiser.param_groups[0]["lr"] = rate * min(progress / WARM_UP_FRACTION, 1 - progress)
        optimiser.zero_grad()
        loss_at(step).backward()
        optimiser.step()
        if time.monotonic() - saved_at >= CHECKPOINT_EVERY_S:
            stage.save((step + 1, finite_weights(module), optimiser.state_dict()))
            saved_at = time.monotonic()
    stage.save((steps, finite_weights(module), optimiser.state_dict()))
    module.eval()
