"""The unit of work."""

from dataclasses import dataclass


@dataclass(frozen=True)
class SceneTask:
    """One scene and the images that come from it."""

    index: int
    procedure: str
    split: str
    image_ids: range
