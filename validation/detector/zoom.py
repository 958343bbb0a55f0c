"""Closer looks: at every tile of a very large picture, and wherever parts may be too small for the grid."""

from collections.abc import Callable

import torch
from torch import Tensor

from .crops import upright_frames
from .proposals import Proposals, merged, standing

WINDOW_FRACTION = 0.7  # of the first grid's cells, along its longer side
SMALL_CELLS, RATHER_SMALL_CELLS, AMONG_SMALL_CELLS = 2.5, 4, 4.5
WANTED_CELLS, LARGEST_CELLS, SUSPECTED = 8, 5, 0.2
ZOOMS, MOST_WINDOWS = (2.0, 3.5), 12
TILED_FROM, MOST_TILING_ZOOM, TILE_STEP = 2.5, 6, 0.7

Looking = Callable[[Tensor], Proposals]  # in each frame


def with_tiles(found: Proposals, look: Looking, size: Tensor, cells: int, zoom: Tensor) -> Proposals:
    """The first grid had `cells` along the longer side. With a `zoom` of 0 there are no tiles."""
    cell = size.max() / cells / zoom.clamp(1, MOST_TILING_ZOOM)
    extent = cell * window_cells(cells)
    counts = ((size - extent).clamp(min=0) / (TILE_STEP * extent)).ceil() + 1
    steps = torch.arange(round(MOST_TILING_ZOOM / WINDOW_FRACTION / TILE_STEP) + 2, device=size.device)
    places = torch.stack(torch.meshgrid(steps, steps, indexing="ij"), dim=-1).flatten(0, 1)
    places = places[(places < counts).all(dim=1) & (zoom > 0)]
    centres = extent / 2 + places * (size - extent) / (counts - 1).clamp(min=1)
    first_cell = size.max() / cells
    return _with_closer(found, look, centres, extent, size, first_cell, SMALL_CELLS * first_cell)


def with_small_parts(found: Proposals, look: Looking, size: Tensor, cells: int, first_zoom: Tensor) -> Proposals:
    """`first_zoom` is that at which the picture has been searched."""
    cell = size.max() / cells / first_zoom
    # The first look draws tiny parts too large, and joins neighbours. So among small parts, more are suspects.
    is_among_small = _usual_side(found, found.objectness**4) < AMONG_SMALL_CELLS * cell
    small = torch.where(is_among_small, RATHER_SMALL_CELLS, SMALL_CELLS) * cell
    is_suspect = (found.sides < small) & (found.objectness >= SUSPECTED)
    usual = _usual_side(found, is_suspect.float())
    extent = window_cells(cells) * cell / (WANTED_CELLS * cell / usual).clamp(*ZOOMS)
    # A window lies on the suspects near the best one that no window has yet.
    is_near = ((found.centres - found.centres[:, None]).abs().amax(dim=2) < extent / 2.7) & is_suspect
    leads = standing(is_near, found.objectness) & is_suspect
    near = torch.where(is_near[..., None], found.centres, found.centres[:, None])
    centres = ((near.amin(dim=1) + near.amax(dim=1)) / 2)[leads & (leads.long().cumsum(dim=0) <= MOST_WINDOWS)]
    return _with_closer(found, look, centres.minimum(size - extent / 2).maximum(extent / 2), extent, size, cell, small)


def window_cells(cells: int) -> int:
    return max(round(cells * WINDOW_FRACTION), 2)


def _with_closer(
    found: Proposals, look: Looking, centres: Tensor, extent: Tensor, size: Tensor, cell: Tensor, small: Tensor
) -> Proposals:
    """Small parts get the boxes of the closer look, and large ones keep theirs."""
    seen = look(upright_frames(centres, (extent / 2).expand(centres.shape[0])))
    # A box at a window's edge is of a part that is cut off, unless the picture ends there too.
    low, high = centres - extent / 2, centres + extent / 2
    inner = torch.cat(
        [torch.where(low < 1, -1, low + extent / 50), torch.where(high > size - 1, 1e9, high - extent / 50)], 1
    )
    is_replaced = (_within(found.corners[None], inner).sum(dim=0) > 0) & (found.sides < small)
    seen = seen.without(~_within(seen.corners, inner) | (seen.sides >= LARGEST_CELLS * cell))
    return merged(found.without(is_replaced), Proposals(seen.corners.minimum(size.repeat(2)), seen.classes))


def _usual_side(found: Proposals, weights: Tensor) -> Tensor:
    return ((found.sides.clamp(min=1).log() * weights).sum() / (weights.sum() + 1e-9)).exp()


def _within(corners: Tensor, windows: Tensor) -> Tensor:
    """By window and box."""
    return ((corners - windows[:, None]) * corners.new_tensor([1, 1, -1, -1]) >= 0).all(dim=2)
