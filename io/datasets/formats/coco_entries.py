"""One COCO annotation or category, to and from the shared record. The audit and `generate` stream these."""

from collections.abc import Mapping, Sequence
from itertools import batched
from typing import Any

from ..frames import PIXEL_CENTRE
from ..label_files import finite, pixel_box, whole
from ..outlines import Size, box_around, box_label, decoded_mask, mask_label, polygon_label, turned_label
from ..sets import ABSENT, Keypoint, Label, Skeleton

Entry = dict[str, Any]


def categories_of(entries: Sequence[Entry]) -> list[Entry]:
    """Roboflow adds the project as category 0, often under the name of a real class."""
    parents = {entry.get("supercategory") for entry in entries}
    return [e for e in entries if (e["id"], e.get("supercategory")) != (0, "none") or e["name"] not in parents]


def skeleton_of(category: Mapping[str, Any]) -> Skeleton | None:
    if not (names := category.get("keypoints")):
        return None
    edges = tuple(tuple(map(whole, edge)) for edge in category.get("skeleton") or ())
    return Skeleton(tuple(map(str, names)), edges, tuple(map(whole, category.get("flip_idx", ()))))


def category_entry(class_id: int, name: str, skeleton: Skeleton | None) -> Entry:
    entry: Entry = {"id": class_id, "name": name, "supercategory": "part"}
    entry |= {"keypoints": skeleton.names, "skeleton": skeleton.edges} if skeleton else {}
    return entry | ({"flip_idx": skeleton.mirrored} if skeleton and skeleton.mirrored else {})


def read_label(
    entry: Mapping[str, Any],
    size: Size,
    rendered: bool = False,
    skeletons: Mapping[int, Skeleton | None] | None = None,
    shape: str | None = None,
) -> Label:
    """It may be empty. `shape` is what the file says that its outlines stand for."""
    class_id, outline = whole(entry["category_id"]), _outline(entry.get("segmentation"))
    attributes, keypoints = entry.get("attributes") or {}, _keypoints(entry.get("keypoints") or (), rendered)
    stated = entry.get("bbox") if "segmentation" in entry or "keypoints" in entry else entry["bbox"]
    box, drawn_as = pixel_box(stated or [0] * 4), "polygons" if outline else "boxes"
    area = box[2] * box[3] if entry.get("area") is None else finite(entry["area"])
    if mended := _mended(box, outline, keypoints, _rotation(attributes), size):
        box, area, outline, drawn_as = mended.box, mended.area, mended.outline, mended.shape
    if drawn_as == "polygons" and (shape or keypoints or rendered):
        drawn_as = str(shape or "boxes")
    skeleton = (skeletons or {}).get(class_id) if keypoints else None
    if keypoints and not (skeleton and len(set(skeleton.names)) == len(skeleton.names) == len(keypoints)):
        skeleton = Skeleton.numbered(len(keypoints))
    # CVAT marks every object that was painted as a mask as a crowd.
    painted = isinstance(outline, dict) and "occluded" in attributes and "is_crowd" not in attributes
    ignored = bool(whole(entry.get("iscrowd") or 0)) and not painted
    visible = None if entry.get("visib_fract") is None else finite(entry["visib_fract"])
    return Label(class_id, box, area, ignored, visible, outline, drawn_as, keypoints, skeleton)


def annotation(image_id: int | str, label: Label, rendered: bool = False) -> Entry:
    known = {"visib_fract": label.visible, "segmentation": label.outline}
    return {
        "image_id": image_id,
        "category_id": label.class_id,
        "bbox": list(label.box),
        "area": label.area,
        "iscrowd": int(label.ignored),
        **{key: value for key, value in known.items() if value is not None},
        **_keypoint_entry(label.keypoints, rendered),
    }


def _keypoint_entry(keypoints: Sequence[Keypoint], rendered: bool) -> Entry:
    offset = PIXEL_CENTRE * rendered
    points = [(round(x - offset, 3), round(y - offset, 3), state) if state else ABSENT for x, y, state in keypoints]
    flat = [number for point in points for number in point]
    return {"keypoints": flat, "num_keypoints": sum(state > 0 for state in flat[2::3])} if points else {}


def _keypoints(numbers: Sequence[Any], rendered: bool) -> tuple[Keypoint, ...]:
    if not numbers:
        return ()
    if len(numbers) % 3:
        raise ValueError("its keypoints must each have x, y and a visibility")
    offset, points = PIXEL_CENTRE * rendered, batched(map(finite, numbers), 3, strict=True)
    return tuple((x + offset, y + offset, whole(state)) if state else ABSENT for x, y, state in points)


def _rotation(attributes: Any) -> float:
    """CVAT gives a turned box as it was before, with this angle. A user's attribute of that name may hold words."""
    try:
        return finite(attributes["rotation"]) if "rotation" in attributes else 0
    except (TypeError, ValueError):
        return 0


def _outline(code: Any) -> Any:
    if not isinstance(code, list):
        return code or None
    rings = code if not code or isinstance(code[0], list) else [code]  # some converters leave out the outer list
    return [ring for ring in rings if len(ring) >= 6] or None


def _mended(
    box: tuple[float, ...], outline: Any, keypoints: Sequence[Keypoint], degrees: float, size: Size
) -> Label | None:
    """Where the stated box is not the object's: it is turned, or empty though something was drawn."""
    if min(box[2:]) > 0:
        return turned_label(0, box, degrees, size) if degrees and not outline else None
    if isinstance(outline, list):
        return polygon_label(0, [list(map(finite, ring)) for ring in outline])
    if outline:
        return mask_label(0, decoded_mask(outline, size[::-1]))
    points = [number for x, y, state in keypoints if state for number in (x, y)]
    return box_label(0, box_around(points)) if points else None
