"""`partsynth predict`."""

import argparse
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..options import SET_HELP, add_backbone, add_detector_options, add_split


def add_to(commands: Any) -> None:
    summary = "Detect parts with a trained model, and write COCO results."
    parser = commands.add_parser("predict", help=summary, description=summary)
    parser.add_argument("model", type=Path, metavar="MODEL")
    parser.add_argument("pictures", type=Path, metavar="SET", help=f"pictures, or {SET_HELP}")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="JSON")
    add_split(parser)
    add_backbone(parser, None)
    add_detector_options(parser)
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    from ...validation.data.reading import open_test
    from ...validation.metrics.predictions import refuse_other_file, write_predictions
    from ...validation.training.model import open_model
    from ...validation.training.reference_trainer import ReferenceTrainer
    from ...validation.training.trainers import predict, remarks, trainer_for

    refuse_other_file(arguments.output)
    model, images = open_model(arguments.model), open_test(arguments.pictures, arguments.split)
    images = images if images.classes else replace(images, classes=model.classes)
    reference = ReferenceTrainer(backbone=arguments.backbone, features=arguments.features)
    found = predict(trainer_for(arguments.command, reference), model, images)
    write_predictions(arguments.output, found, images)
    print(f"Wrote {arguments.output}: {len(found.scores)} detections in {len(images.samples)} pictures")
    for remark in remarks(model, images):
        print(f"  {remark}")
