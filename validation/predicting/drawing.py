"""Pictures or a video with a detector's objects on them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from ...core.portable.names import FileNames
from ...core.progress import ahead, counted
from ...io.captions import Legend
from ...io.datasets.sets import ImageSet
from ...io.images import open_picture
from ...io.overlays import above, with_labels
from .objects import Objects, marks_of
from .video import Video, write_video


def draw_pictures(folder: Path, images: ImageSet, objects: Sequence[Objects]) -> None:
    names, pictures = FileNames(), ahead(lambda sample: open_picture(sample.path, sample.size), images.samples)
    for sample, drawn in zip(images.samples, _drawn(pictures, objects, images.classes), strict=True):
        above(*drawn).save(folder / f"{names.stem_for(sample.path.stem)}.jpg", quality=92, subsampling=0)


def draw_video(folder: Path, video: Video, objects: Sequence[Objects], classes: Mapping[int, str]) -> None:
    def frames() -> Iterator[Image.Image]:
        for picture, key in _drawn(video.pictures(), objects, classes):
            if key:  # over the picture, since a video keeps its size
                picture.paste(key, (0, picture.height - key.height))
            yield picture

    write_video(folder / f"{video.frames.origin.stem}.mp4", frames(), video)


def _drawn(
    pictures: Iterable[Image.Image], objects: Sequence[Objects], classes: Mapping[int, str]
) -> Iterator[tuple[Image.Image, Image.Image | None]]:
    legend = Legend(classes.values())
    for here, picture in zip(counted(objects, "drawn"), pictures, strict=True):
        yield with_labels(np.asarray(picture), marks_of(here.found, classes), legend, ("boxes", "masks"))
