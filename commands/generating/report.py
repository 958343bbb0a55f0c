"""`partsynth report`."""

import argparse
from contextlib import closing
from pathlib import Path
from typing import Any

DATASET_HELP = "a PartSynth dataset, or COCO, YOLO, Pascal VOC, LabelMe or BOP labels made elsewhere"


def add_to(commands: Any) -> None:
    summary = "Write a page with a dataset's gallery, plots, audit and advice. Several datasets stand side by side."
    parser = commands.add_parser("report", help=summary, description=summary)
    parser.add_argument("datasets", type=Path, nargs="+", metavar="OUT", help=DATASET_HELP)
    parser.add_argument("-o", "--output", type=Path, metavar="DIR", help="default: report, in the first dataset")
    add_picture_folder(parser)
    parser.set_defaults(run=run)


def add_picture_folder(parser: argparse.ArgumentParser) -> None:
    text = "where the pictures of a COCO file from elsewhere are, if not near it"
    parser.add_argument("--pictures", type=lambda text: Path(text).resolve(), metavar="DIR", help=text)


def run(arguments: argparse.Namespace) -> None:
    from ...audit.dataset import open_dataset
    from ...batch.auditing import make_report
    from ...batch.console import verdict_text
    from ...core.progress import ImageProgress

    datasets = [open_dataset(path, arguments.pictures) for path in arguments.datasets]
    folder = arguments.output or datasets[0].root / "report"
    with closing(ImageProgress()) as progress:
        verdicts = make_report(datasets, folder, progress.checked)
    for verdict in verdicts:
        print(f"{verdict.dataset.root.name}: {verdict_text(verdict.as_data(), brief=True)}")
    print(f"Wrote {folder / 'index.html'}")
