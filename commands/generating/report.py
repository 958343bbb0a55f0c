"""`partsynth report`."""

import argparse
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...core.errors import InputError
from ..options import add_predictions, add_split

if TYPE_CHECKING:
    from ...audit.dataset import Dataset
    from ...validation.predicting.review import PredictionFile

DATASET_HELP = "a PartSynth dataset, or COCO, YOLO, Pascal VOC, LabelMe or BOP labels made elsewhere"
PICTURES_HELP = f"{DATASET_HELP}, or a folder of photographs"
_LOWEST_SCORE = 0.1  # to which the page's control goes


def add_to(commands: Any) -> None:
    summary = "Write a page with a dataset's gallery, plots, audit and advice. Several datasets stand side by side."
    parser = commands.add_parser("report", help=summary, description=summary)
    parser.add_argument("datasets", type=Path, nargs="+", metavar="OUT", help=PICTURES_HELP)
    parser.add_argument("-o", "--output", type=Path, metavar="DIR", help="default: report, in the first dataset")
    add_picture_folder(parser)
    add_predictions(parser, "show these, on the last dataset: ")
    add_split(parser, "the one that the predictions are for, if the splits share ids")
    parser.set_defaults(run=run)


def add_picture_folder(parser: argparse.ArgumentParser) -> None:
    text = "where the pictures of a COCO file from elsewhere are, if not near it"
    parser.add_argument("--pictures", type=lambda text: Path(text).resolve(), metavar="DIR", help=text)


@contextmanager
def opened(path: Path, picture_folder: Path | None) -> Iterator["Dataset"]:
    """Photographs without labels are listed in a COCO file that has no classes."""
    from ...audit.dataset import Dataset, open_dataset
    from ...core.portable.files import scratch_folder
    from ...io.datasets.formats.coco import picture_entry, write_coco
    from ...validation.data.reading import is_unlabelled, open_all

    if not is_unlabelled(path := path.resolve()):
        yield open_dataset(path, picture_folder)
        return
    with scratch_folder() as scratch:
        entries = (picture_entry(one.id, str(one.path), one.size) for one in open_all(path).samples)
        write_coco(file := scratch / "instances_.json", {}, entries, ())
        yield Dataset(path, ("coco",), coco_files=(file,), picture_folder=path)


def prediction_file(arguments: argparse.Namespace, split: str | None, lowest: float = 1e9) -> "PredictionFile | None":
    from ...io.datasets.formats.yolo import read_class_names
    from ...validation.predicting.review import PredictionFile

    if not arguments.predictions:
        if arguments.names:
            raise InputError("--names is for --predictions, which is missing.")
        return None
    names, threshold = arguments.names and read_class_names(arguments.names), arguments.threshold
    return PredictionFile(arguments.predictions, names, split, threshold, min(lowest, threshold))


def run(arguments: argparse.Namespace) -> None:
    from ...audit.advice import recommendation
    from ...batch.auditing import make_report
    from ...batch.console import verdict_text
    from ...core.progress import ImageProgress

    with ExitStack() as stack:
        datasets = [stack.enter_context(opened(path, arguments.pictures)) for path in arguments.datasets]
        folder, progress = (
            arguments.output or datasets[0].root / "report",
            stack.enter_context(closing(ImageProgress())),
        )
        predictions = prediction_file(arguments, arguments.split, _LOWEST_SCORE)
        verdicts = make_report(datasets, folder, progress.checked, predictions)
    for verdict in verdicts:
        print(f"{verdict.dataset.root.name}: {verdict_text(verdict.as_data(), brief=True)}")
        print("  {0.headline} {0.first}".format(recommendation(verdict)))
    print(f"Wrote {folder / 'index.html'}")
