"""`partsynth train`."""

import argparse
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...core.errors import InputError
from ...validation import defaults
from ...validation.study.kinds import COUNT, LONGER_SIDE, MINUTES
from ..options import SET_HELP, add_backbone, add_checked, add_detector_options, add_seed


def add_to(commands: Any) -> None:
    summary = "Train the reference detector (extra ml), or run another trainer. The same command resumes."
    parser = commands.add_parser("train", help=summary, description=summary)
    parser.add_argument("dataset", type=Path, metavar="DATASET", help=SET_HELP)
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="MODEL", help="a folder")
    parser.add_argument("--photos", type=Path, metavar="FOLDER", help="adapt to unlabelled photographs of the site")
    usual = f"{defaults.STEPS}, or one for each picture if that is more; {defaults.FINE_TUNE_STEPS} with --start"
    text = f"each of 8 looks at a picture, and 12 crops (default: {usual})"
    add_checked(parser, "--steps", COUNT, text)
    parser.add_argument("--start", type=Path, metavar="MODEL", help="fine-tune this model, with its backbone and size")
    add_checked(
        parser, "--size", LONGER_SIDE, "the longer side at which pictures are seen", default=defaults.LONGER_SIDE
    )
    add_checked(parser, "--minutes", MINUTES, "train for this long, or until the steps are done")
    add_backbone(parser, defaults.BACKBONE)
    add_detector_options(parser)
    add_seed(parser)
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    from ...validation.data.reading import open_photographs, open_splits, training_part
    from ...validation.training.model import open_model
    from ...validation.training.reference_trainer import ReferenceTrainer
    from ...validation.training.trainers import train, trainer_for

    if arguments.command and (arguments.photos or arguments.minutes):
        raise InputError("--photos and --minutes are for the reference detector. Leave them out, or --command.")
    reference = ReferenceTrainer(1, arguments.backbone, arguments.size, arguments.features, arguments.minutes)
    splits, start = open_splits(arguments.dataset), arguments.start and open_model(arguments.start)
    images = training_part(splits, arguments.dataset)
    photos = arguments.photos and open_photographs(arguments.photos, defaults.MOST_PHOTOGRAPHS)
    usual = defaults.FINE_TUNE_STEPS if start else max(defaults.STEPS, len(images.samples))
    steps = arguments.steps or usual * (defaults.TIMED_STEPS_FACTOR if arguments.minutes else 1)
    trainer = trainer_for(arguments.command, replace(reference, steps=steps, photos=photos))
    model = train(trainer, [images], splits.get("val"), arguments.output, arguments.seed, start)
    adapted = f", adapted to {len(photos.samples)} photographs" if photos else ""
    print(f"Done: {model.folder}, from {len(images.samples)} pictures of {len(images.used_classes)} classes{adapted}")
