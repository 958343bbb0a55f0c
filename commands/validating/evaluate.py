"""`partsynth eval`."""

import argparse
import json
from pathlib import Path
from typing import Any

from ..options import SET_HELP, add_predictions, add_split


def add_to(commands: Any) -> None:
    summary = "Score detections by class, size and visibility, with intervals."
    parser = commands.add_parser("eval", help=summary, description=summary)
    parser.add_argument("--truth", type=Path, required=True, metavar="SET", help=SET_HELP)
    add_predictions(parser, required=True)
    add_split(parser)
    parser.add_argument("-o", "--output", type=Path, metavar="PAGE", help="write an .html page, with the worst cases")
    parser.add_argument("--json", action="store_true", help="print the scores as JSON")
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    from ...io.datasets.formats.yolo import read_class_names
    from ...pages.scores import write_score_page
    from ...validation.data.reading import labelled, open_test
    from ...validation.metrics.matching import match
    from ...validation.metrics.predictions import read_predictions
    from ...validation.metrics.scoring import score
    from ...validation.metrics.text import scores_text

    truth = labelled(open_test(arguments.truth, arguments.split))
    names = arguments.names and read_class_names(arguments.names)
    matches = match(truth, read_predictions(arguments.predictions, truth, names))
    scores = score(truth, matches, arguments.threshold)
    print(json.dumps(scores) if arguments.json else scores_text(scores))
    if page := arguments.output:
        page = page if page.suffix.lower() in (".html", ".htm") or page.is_file() else page / "index.html"
        write_score_page(page, scores, truth, matches)
        if not arguments.json:
            print(f"Wrote {page}")
