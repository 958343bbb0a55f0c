"""The reference detector's geometry, sampling and loss."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw
from pycocotools import mask as coco_mask

torch = pytest.importorskip("torch")

from partsynth.io.datasets.outlines import box_label
from partsynth.io.datasets.sets import Label, Sample
from partsynth.io.encoding import encode_rle
from partsynth.validation.detector import crops, proposals, zoom
from partsynth.validation.detector.backbone import _attention_in_blocks
from partsynth.validation.detector.box_head import Cells, boxes_around, cell_centres
from partsynth.validation.detector.inference import MASK_SIDE, Found, _of_one_part
from partsynth.validation.detector.learning.box_loss import ABSENT, IGNORED, loss
from partsynth.validation.detector.learning.boxes import enlarged, truth_in, window_on_parts
from partsynth.validation.detector.learning.examples import NO_PART, Example, drawn
from partsynth.validation.detector.predicting import run_lengths


def bar(rng, size):
    """A long rectangle at any angle, and that angle."""
    angle, length = rng.uniform(0, np.pi), rng.uniform(0.1, 0.9) * min(size)
    along, across = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]]) * length / 2
    corners = rng.uniform(0.45, 0.55, 2) * size + [
        along * a + across * b / 4 for a, b in ((1, 1), (1, -1), (-1, -1), (-1, 1))
    ]
    ImageDraw.Draw(picture := Image.new("L", size)).polygon(corners.ravel().tolist(), 255)
    return picture, angle


def as_batch(picture):
    return torch.tensor(np.asarray(picture))[None, None] / 255


@pytest.mark.parametrize("size", [(320, 240), (901, 1603)])
def test_a_mask_comes_back_from_a_crop_at_any_angle_to_where_it_was(size):
    rng = np.random.default_rng(0)
    for _ in range(15):
        picture, angle = bar(rng, size)
        ends = crops.row_ends(as_batch(picture)[0] > 0)
        assert abs(np.sin(float(crops.long_axes(ends)) - angle)) < 0.2
        turned, upright = (crops.frames_around(ends, torch.tensor([turn])) for turn in (rng.uniform(-3.2, 3.2), 0.0))
        crop = crops.Pyramid(as_batch(picture), 0).cut(turned, 112)[0]
        assert max(crop[:, [0, -1]].max(), crop[:, :, [0, -1]].max()) < 0.1
        mask = crops.sampled(crop, turned, crops.points_in(upright, MASK_SIDE))
        back, truth = coco_mask.decode(run_lengths(Found(None, None, mask, upright), 0, size)), np.asarray(picture) > 0
        assert (back & truth).sum() / (back | truth).sum() > 0.96
        assert np.abs(np.subtract(Image.fromarray(back).getbbox(), picture.getbbox())).max() <= 1 + max(size) / 250


def test_a_large_crop_averages_fine_stripes_and_is_grey_outside_the_picture():
    stripes = (torch.arange(1001) % 2).float().expand(1, 1, 700, -1)
    frames = crops.upright_frames(torch.tensor([[500.0, 350], [-400, 0]]), torch.tensor([311.0, 300]))
    inside, outside = crops.Pyramid(stripes).cut(frames, 56)
    assert (inside - 0.5).abs().max() < 0.01 and (outside == crops.GREY).all()


def test_masks_are_of_one_part_if_they_overlap_and_not_if_only_their_boxes_do():
    bars = torch.zeros(3, 32, 32)
    bars[0, 14:18], bars[1, :, 14:18], bars[2, 12:20] = 1, 1, 1
    frames = crops.upright_frames(torch.tensor([[50.0, 50], [50, 50], [70, 50]]), torch.tensor([40.0, 40, 20]))
    assert _of_one_part(bars, frames).tolist() == [[True, False, True], [False, True, False], [True, False, True]]


def test_suppression_keeps_the_boxes_that_a_loop_over_them_does():
    generator = torch.Generator().manual_seed(0)
    for _ in range(20):
        low, scores = torch.rand(150, 2, generator=generator) * 100, torch.randint(50, [150], generator=generator) / 50
        same, kept = proposals.box_iou(torch.cat([low, low + 20], dim=1)) > 0.55, []
        for place in scores.argsort(descending=True, stable=True).tolist():
            kept += [place] * (not same[place, kept].any())
        assert proposals.standing(same, scores).nonzero()[:, 0].tolist() == sorted(kept)


def test_a_box_lies_around_its_outline_to_a_fraction_of_a_cell():
    outline = torch.zeros(10, 12)
    outline[2:5, 3:9], outline[2:5, 9], outline[8, 0] = 0.9, 0.45, 0.1
    assert boxes_around(outline).tolist() == pytest.approx([3, 2, 9.5, 5], abs=0.05)


def test_a_rare_class_is_drawn_as_often_as_a_common_one():
    examples = [Example(None, None, position) for position in [0] * 90 + [1] * 3 + [NO_PART] * 500]
    chosen = drawn(examples, 450, np.random.default_rng(0))
    assert np.bincount([one.position + 1 for one in chosen]) == pytest.approx([90, 180, 180], abs=20)
    assert len({id(one) for one in chosen if one.position == 0}) == 90


def test_windows_enlarge_small_parts_and_their_masks_stay_under_their_boxes():
    rng, classes = np.random.default_rng(0), set()
    for number in range(60):
        side, mask = rng.integers(20, 200), np.zeros((480, 640), bool, order="F")
        left, top = rng.integers(0, (640 - side, 480 - side))
        mask[top : top + side, left : left + side] = True
        label = Label(7, (left, top, side, side), side**2, outline=encode_rle(mask) if number % 2 else None)
        window = window_on_parts(Sample(0, Path(), (640, 480), "", (label, box_label(9, (0, 0, 0, 0)))), 32, rng)
        assert side > 76 or window.box[2] - window.box[0] < 460
        truth, masks = truth_in(window, (24, 32), [9, 7])
        assert truth[:, 4].tolist() == [1, ABSENT] and min(truth[0, 2:4] - truth[0, :2]) >= min(side / 20, 2) - 0.01
        grid, truth, masks = enlarged(masks[0, ..., None], truth, masks, 1.43, rng)
        shown = Image.fromarray(masks[0]).getbbox()
        assert np.array_equal(grid[..., 0], masks[0]) and (shown or truth[0, 4] < 0)
        assert truth[0, 4] < 0 or np.abs(truth[0, :4] - shown).max() <= 2
        classes.add(truth[0, 4])
    assert classes == {1, IGNORED, ABSENT}


def boxes(*corners):
    return proposals.Proposals(torch.tensor(corners).float(), torch.full((len(corners), 1), 0.8))


def looking_at(parts, frames_seen):
    """A box head that sees exactly the pieces of the parts that are in each window."""

    def look(frames):
        frames_seen.append(frames)
        low, high = (frames[:, None, :, 2].repeat(1, 1, 2) + sign * frames[:, :1, :1] for sign in (-1, 1))
        corners = torch.tensor(parts).maximum(low).minimum(high)
        seen = proposals.Proposals(corners, torch.full((*corners.shape[:2], 1), 0.8))
        return seen.without((corners[..., 2:] <= corners[..., :2]).any(dim=2))

    return look


def test_small_parts_get_the_boxes_of_a_closer_look_and_large_ones_keep_theirs():
    small, large, frames = [[10, 10, 20, 20], [22, 10, 32, 20], [600, 450, 615, 465]], [100, 100, 400, 400], []
    first, size = boxes([8, 8, 34, 22], [595, 445, 620, 470], large), torch.tensor([640.0, 480])
    found = zoom.with_small_parts(first, looking_at([*small, large], frames), size, 46, torch.tensor(1.0))
    assert np.allclose(sorted(found.corners.tolist()), sorted([*small, large])) and len(frames[0]) == 2


@pytest.mark.parametrize("size", [(2560, 1920), (1500, 4000), (8000, 500)])
def test_tiles_find_every_small_part_once_wherever_it_lies(size):
    rng, step = np.random.default_rng(0), 150
    lows = np.mgrid[: size[0] - step : step, : size[1] - step : step].reshape(2, -1).T
    lows = rng.permutation(lows + rng.integers(0, step - 45, lows.shape))[:150]
    parts = [*np.hstack([lows, lows + 40]).tolist(), [size[0] - 40, size[1] - 40, *size]]
    large, frames = [0, 0, size[0], size[1] / 2], []
    for factor, wanted in ((max(size) / 640, [*parts, large]), (0.0, [large])):
        look = looking_at(parts, frames)
        found = zoom.with_tiles(boxes(large), look, torch.tensor(size).float(), 46, torch.tensor(factor))
        assert sorted(found.corners.round().tolist()) == sorted(wanted)
    assert len(frames[0]) < 100 and not len(frames[1])


def test_the_loss_passes_over_filling_rows_and_ignored_regions():
    centres, box = cell_centres(torch.zeros(1, 8, 8)), [1.0, 1, 3, 3]
    on_part, logits = ((centres > 1) & (centres < 3)).all(dim=1), torch.full((1, 64, 2), -30.0)
    logits[0, on_part, 1] = 30
    cells = Cells(logits, torch.tensor(box).expand(1, 64, 4), (on_part * 60.0 - 30).repeat(1, 2, 1).mT, centres)

    def loss_with(*rows, mask=on_part):
        return float(loss(cells, torch.tensor([[[*box, 1], *rows]]), mask.float().expand(1, 1 + len(rows), -1)))

    assert loss_with() == loss_with([0, 0, 8, 8, ABSENT]) == pytest.approx(0, abs=1e-3)
    assert loss_with(mask=on_part.roll(2)) == pytest.approx(2)
    logits[0, -1, 0] = 30  # a sure false alarm, which costs a quarter of its logit
    assert loss_with([6, 6, 8, 8, ABSENT]) == pytest.approx(7.5, abs=1e-3)
    assert loss_with([6, 6, 8, 8, IGNORED]) == pytest.approx(0, abs=1e-3)


def test_attention_in_blocks_equals_the_fused_one():
    query, key, value = torch.randn(3, 2, 3, 900, 16, generator=torch.Generator().manual_seed(0))
    fused = torch.nn.functional.scaled_dot_product_attention(query, key, value).transpose(1, 2)
    assert torch.allclose(_attention_in_blocks(None, query, key, value)[0], fused, atol=1e-5)
