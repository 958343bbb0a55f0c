"""`partsynth predict`."""

import argparse
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...core.errors import InputError
from ...recipe.kinds import FRACTION
from ...validation.study.kinds import COUNT
from ..options import SET_HELP, add_backbone, add_checked, add_detector_options, add_split

if TYPE_CHECKING:
    from ...io.datasets.sets import ImageSet
    from ...validation.metrics.predictions import Detections
    from ...validation.predicting.video import Video


def add_to(commands: Any) -> None:
    summary = "Detect parts in pictures or a video. Write COCO results, draw them, or write labels to correct."
    parser = commands.add_parser("predict", help=summary, description=summary)
    parser.add_argument("model", type=Path, metavar="MODEL")
    parser.add_argument("pictures", type=Path, metavar="SET", help=f"pictures, a video, or {SET_HELP}")
    parser.add_argument("-o", "--output", type=Path, metavar="JSON", help="write every detection, as COCO results")
    parser.add_argument("--draw", type=Path, metavar="DIR", help="write pictures, or a video, with the parts marked")
    text = "write pre-labels for CVAT and Label Studio, the least certain pictures first"
    parser.add_argument("--labels", type=Path, metavar="DIR", help=text)
    add_checked(
        parser, "--threshold", FRACTION, "the score from which parts are drawn and labelled (default: the model's)"
    )
    add_checked(parser, "--count", COUNT, "pre-label only this many pictures, the least certain")
    parser.add_argument(
        "--shape", choices=("boxes", "polygons"), default="boxes", help="of pre-labels (default: boxes)"
    )
    add_checked(parser, "--step", COUNT, "take every Nth frame or picture", default=1)
    add_split(parser)
    add_backbone(parser, None)
    add_detector_options(parser)
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    from ...validation.data.reading import open_test
    from ...validation.metrics.predictions import write_predictions
    from ...validation.predicting.video import is_video, open_video, predict_frames
    from ...validation.training.model import open_model
    from ...validation.training.reference_trainer import ReferenceTrainer
    from ...validation.training.trainers import predict, remarks, trainer_for

    _check_outputs(arguments)
    model, source = open_model(arguments.model), arguments.pictures
    video = open_video(source, arguments.step) if is_video(source) else None
    images = video.frames if video else open_test(source, arguments.split)
    images = images if video else images.holding(images.samples[:: arguments.step])
    images = images if images.classes else replace(images, classes=model.classes)
    trainer = trainer_for(arguments.command, ReferenceTrainer(backbone=arguments.backbone, features=arguments.features))
    found = predict_frames(trainer, model, video) if video else predict(trainer, model, images)
    try:
        _write_folders(arguments, images, found, video, model.threshold)
    finally:  # last, since it may lie in one of the folders, and whatever becomes of them, since it took longest
        if arguments.output:
            write_predictions(arguments.output, found, images, video.times_s if video else ())
            counts = f"{len(found.scores)} detections in {len(images.samples)} {'frames' if video else 'pictures'}"
            print(f"Wrote {arguments.output}: {counts}")
    for remark in () if video else remarks(model, images):
        print(f"  {remark}")


def _check_outputs(arguments: argparse.Namespace) -> None:
    from ...io.output_folders import refuse_filled
    from ...validation.metrics.predictions import refuse_other_file

    paths = [path.resolve() for path in (arguments.draw, arguments.labels, arguments.output) if path]
    if not paths:
        raise InputError("Say what to write: -o JSON, --draw DIR or --labels DIR.")
    if arguments.count and not arguments.labels:
        raise InputError("--count is for --labels. To look at fewer pictures or frames, give --step.")
    if len(set(paths)) < len(paths) or (
        arguments.draw and arguments.labels and (paths[0] in paths[1].parents or paths[1] in paths[0].parents)
    ):
        raise InputError("-o, --draw and --labels need a place each, or drawn pictures would be taken for photographs.")
    if arguments.output:
        refuse_other_file(arguments.output)
    for folder in filter(None, (arguments.draw, arguments.labels)):
        refuse_filled(folder)


def _write_folders(
    arguments: argparse.Namespace, images: "ImageSet", found: "Detections", video: "Video | None", threshold: float
) -> None:
    from ...io.output_folders import new_folder
    from ...validation.predicting.drawing import draw_pictures, draw_video
    from ...validation.predicting.objects import objects_in
    from ...validation.predicting.prelabels import write_prelabels

    if not (arguments.draw or arguments.labels):
        return
    threshold = threshold if arguments.threshold is None else arguments.threshold
    objects = objects_in(images, found, threshold)
    print(f"{sum(len(here.found.scores) for here in objects)} parts score {threshold:g} or more.")
    if arguments.labels:
        with new_folder(arguments.labels) as folder:
            count = write_prelabels(folder, images, objects, arguments.shape, arguments.count, video)
        print(f"Wrote {arguments.labels}: {count} pictures to correct, from cvat.zip or label_studio.json")
    if arguments.draw:
        with new_folder(arguments.draw) as folder:
            if video:
                draw_video(folder, video, objects, images.classes)
            else:
                draw_pictures(folder, images, objects)
        print(f"Wrote {arguments.draw}: {'the video' if video else 'the pictures'} with those parts marked")
