"""Options whose values are checked as a recipe's are."""

import argparse
from functools import partial
from pathlib import Path
from typing import Any

from ..recipe.kinds import Kind, Number, Place
from ..validation.defaults import THRESHOLD
from ..validation.study.kinds import Command, ModelName

SET_HELP = "a COCO file, a YOLO data.yaml, or a folder with COCO, YOLO, Pascal VOC or LabelMe labels"


def add_checked(parser: argparse.ArgumentParser, name: str, kind: Kind, help: str, **more: Any) -> None:
    parse = partial(kind.parse, place=Place(name, Path()))
    default = " (default: %(default)s)" * (more.get("default") is not None)
    parser.add_argument(name, type=parse, help=help + default, **{"metavar": "N", **more})


def add_seed(parser: argparse.ArgumentParser) -> None:
    add_checked(parser, "--seed", Number(0, 2**31 - 1, whole=True), "the same seed gives the same result", default=0)


def add_split(parser: argparse.ArgumentParser, text: str = "of a set with several") -> None:
    parser.add_argument("--split", choices=("train", "val", "test"), help=f"{text} (default: test, or val)")


def add_predictions(parser: argparse.ArgumentParser, use: str = "", required: bool = False) -> None:
    text = f"{use}COCO results, or a folder of YOLO text files with scores"
    parser.add_argument("--predictions", type=Path, required=required, metavar="PATH", help=text)
    parser.add_argument("--names", type=Path, metavar="FILE", help="the detector's data.yaml or list of class names")
    add_checked(parser, "--threshold", Number(0, 1e9), "the score from which a detection counts", default=THRESHOLD)


def add_backbone(parser: argparse.ArgumentParser, default: str | None) -> None:
    add_checked(
        parser, "--backbone", ModelName(), "a DINOv2 on Hugging Face, or its folder", default=default, metavar="NAME"
    )


def add_detector_options(parser: argparse.ArgumentParser) -> None:
    text = "keep features and finished stages here (about 1 MB a picture), so that later runs need not repeat them"
    parser.add_argument("--features", type=Path, metavar="DIR", help=text)
    add_checked(parser, "--command", Command(), "another trainer's command, with {placeholders}", metavar="TEXT")
