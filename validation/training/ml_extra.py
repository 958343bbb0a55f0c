"""The libraries that only some commands need."""

from contextlib import AbstractContextManager
from typing import TYPE_CHECKING

from ...core.errors import InputError, importing

if TYPE_CHECKING:
    from ..detector.backbone import Backbone


def needing_ml() -> AbstractContextManager[None]:
    return importing("The extra `ml`", 'Install it in a checkout of PartSynth with: pip install ".[ml]"')


def checked_backbone(name: str, trained_with: str | None = None, portable: bool = False) -> "Backbone":
    with needing_ml():
        from ..detector.backbone import load_backbone
    if (backbone := load_backbone(name, portable)).hash != (trained_with or backbone.hash):
        raise InputError(f"The backbone '{name}' does not have the weights that the model was trained with.")
    return backbone
