"""`partsynth deploy`."""

import argparse
from pathlib import Path
from typing import Any

from ..options import add_backbone


def add_to(commands: Any) -> None:
    summary = "Write a trained model as one ONNX file, with an example that needs only onnxruntime."
    parser = commands.add_parser("deploy", help=summary, description=summary)
    parser.add_argument("model", type=Path, metavar="MODEL")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="DIR")
    add_backbone(parser, None)
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    from ...validation.training.deploying import deploy
    from ...validation.training.model import open_model

    model = open_model(arguments.model)
    print("Writing the graph, which takes a minute or two.", flush=True)
    deploy(model, arguments.output, arguments.backbone)
    print(f"Done. Try it with: python {arguments.output / 'example.py'} PHOTOGRAPH")
