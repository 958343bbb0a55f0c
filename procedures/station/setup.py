"""What all the scenes of a station share, in the station's frame."""

from dataclasses import dataclass

import numpy as np

from ...core.geometry.transforms import Array
from ...core.parts import Placed


@dataclass(frozen=True, eq=False)
class Station:
    """Parts are seen within `box_m`, which is its lowest and its highest corner. The floor is level, at `floor_m`.

    `places` are the nominal poses of the feeds placed and assembly, each with its path.
    """

    scenery: tuple[Placed, ...]
    places: tuple[Placed, ...]
    box_m: Array
    floor_m: float
    camera_from_world: Array
    belt_m_per_frame: Array

    @property
    def centre_m(self) -> Array:
        return self.box_m.mean(axis=0)

    @property
    def reach_m(self) -> float:
        """From the centre to the box's corners."""
        return float(np.linalg.norm(np.ptp(self.box_m, axis=0))) / 2
