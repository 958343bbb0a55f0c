"""A video as a set of pictures, and pictures as a video."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import batched, islice
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from ...core.errors import InputError, PartSynthError
from ...core.portable.files import scratch_folder
from ...io.datasets.sets import ImageSet, Sample
from ...io.discovery import MAX_FILES
from ..metrics.predictions import Detections
from ..training.ml_extra import needing_ml
from ..training.model import Model
from ..training.trainers import Trainer, predict

SUFFIXES = (
    *(".mp4", ".m4v", ".mov", ".3gp", ".avi", ".mkv", ".webm", ".wmv", ".asf", ".flv", ".ogv"),
    *(".mpg", ".mpeg", ".ts", ".mts", ".m2ts", ".h264", ".h265", ".hevc", ".mjpeg", ".mjpg", ".y4m"),
)
# Not playlists, which FFmpeg would follow to other files and to the network.
_CONTAINERS = "mov,avi,matroska,asf,flv,ogg,mpeg,mpegts,mpegvideo,h264,hevc,mjpeg,jpeg_pipe,yuv4mpegpipe"
_SCRATCH_BYTES = 256 << 20
_TICK = Fraction(1, 90_000)


@dataclass(frozen=True)
class Video:
    """`frames` has every `step`th, with its number as its id, and a path that is only a name."""

    frames: ImageSet
    times_s: list[float]
    step: int
    rate: Fraction

    def pictures(self) -> Iterator[Image.Image]:
        size = self.frames.samples[0].size
        with _opened(self.frames.origin) as (_, frames):
            for frame in islice(frames, 0, None, self.step):
                yield _upright(frame).resize(size)  # a stream may change its size


def is_video(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES and not path.is_dir()


def open_video(path: Path, step: int) -> Video:
    """Decodes all of it, so that damage is found before the long work."""
    samples, times_s = list[Sample](), list[float]()
    with _opened(path) as (stream, frames):
        rate = Fraction(stream.guessed_rate or stream.average_rate or 25)
        for number, frame in islice(enumerate(frames), 0, None, step):
            if not samples:
                size, start_s = _upright(frame).size, frame.time or 0
            if len(samples) == MAX_FILES:
                raise InputError(f"{path} has over {MAX_FILES:,} frames to look at. Raise --step, or cut it.")
            samples.append(Sample(number, path.with_name(f"{path.stem}_{number:06d}.jpg"), size, str(path)))
            time_s = float(number / rate) if frame.time is None else frame.time - start_s
            # Recordings that were joined start their clock again.
            times_s.append(round(times_s[-1] + step / rate if times_s and time_s <= times_s[-1] else time_s, 6))
    if not samples:
        raise InputError(f"{path} has no frame that can be read.")
    return Video(ImageSet(path, {}, samples), times_s, step, rate / step)


def predict_frames(trainer: Trainer, model: Model, video: Video) -> Detections:
    """Trainers read files, so some frames at a time are put on the disk."""
    samples, pictures, parts = video.frames.samples, video.pictures(), list[Detections]()
    for places in batched(range(len(samples)), max(_SCRATCH_BYTES // (3 * int(np.prod(samples[0].size))), 1)):
        with scratch_folder() as scratch:
            some = [replace(samples[place], path=scratch / f"{samples[place].id:06d}.bmp") for place in places]
            for sample in some:
                next(pictures).save(sample.path)
            found = predict(trainer, model, ImageSet(video.frames.origin, model.classes, some))
        parts.append(replace(found, pictures=found.pictures + places[0]))
    return Detections.joined(parts)


def write_video(path: Path, pictures: Iterable[Image.Image], like: Video) -> None:
    """H.264, which every player shows, with each picture at its frame's time."""
    import av

    width, height = (side + side % 2 for side in like.frames.samples[0].size)  # the colours are stored at half size
    try:
        with path.open("wb") as file, av.open(file, "w", "mp4") as container:
            stream = container.add_stream("libx264", like.rate, {"crf": "20", "preset": "veryfast", "bf": "0"})
            codec = stream.cctx
            codec.width, codec.height, codec.pix_fmt, codec.time_base = width, height, "yuv420p", _TICK
            codec.colorspace = 6  # BT.601, which the conversion uses. Players guess otherwise for HD
            for picture, time_s in zip(pictures, like.times_s, strict=True):
                frame = av.VideoFrame.from_image(picture.crop((0, 0, width, height)))
                frame.pts, frame.time_base = round(time_s / _TICK), _TICK
                container.mux(stream.encode(frame))
            container.mux(stream.encode())
    except av.FFmpegError as error:
        raise PartSynthError(f"Cannot write the video {path.name}: {error.strerror}.") from None


@contextmanager
def _opened(path: Path) -> Iterator[tuple[Any, Iterator[Any]]]:
    with needing_ml():
        import av
    options = {"format_whitelist": _CONTAINERS}
    try:
        with path.open("rb") as file, av.open(file, "r", container_options=options) as container:
            if (stream := container.streams.best("video")) is None:
                raise InputError(f"{path} holds no video.")
            yield stream, container.decode(stream)
    except (av.FFmpegError, OSError) as error:
        raise InputError(f"Cannot read the video {path}: {error.strerror}.") from None


def _upright(frame: Any) -> Image.Image:
    """Phones store the sensor's pixels, and an angle."""
    return frame.to_image().rotate(frame.rotation, expand=True)
