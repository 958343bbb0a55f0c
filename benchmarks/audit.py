"""Time `partsynth check` and measure its memory, and time the opening of a report on 50,000 images.

Usage: python benchmarks/audit.py SMALL_DATASET LARGER_DATASET. Linux only; it needs Chromium and an idle machine.
"""

import copy
import json
import shutil
import sys
import tempfile
import time
from pathlib import Path

from cad_intake import measure
from playwright.sync_api import sync_playwright

from partsynth.audit.dataset import open_dataset
from partsynth.audit.faults import Faults
from partsynth.audit.verdict import Verdict
from partsynth.pages.report import Gallery, report_folder, write_report

REPORT_IMAGES = 50_000


def write_large_report(dataset_path: Path, folder: Path) -> None:
    """A real report's entries, repeated: rendering so many images would take a day."""
    measure("report", dataset_path, "-o", folder)
    scripts = (path.read_text().partition("(")[2].removesuffix(");\n") for path in folder.glob("labels/*.js"))
    entries = [entry for script in scripts for entry in json.loads(f"[{script}]")[1]]
    dataset = open_dataset(dataset_path)
    verdict = Verdict(dataset, dataset.description["classes"], Faults(dataset.root))
    with report_folder(folder) as new:
        gallery = Gallery(new, 0)
        for number in range(REPORT_IMAGES):
            entry = copy.deepcopy(entries[number % len(entries)])
            for instance in entry["instances"]:
                instance["camera"] = [0, 0, 1]
            verdict.add(entry)
            gallery.add(entry)
        write_report(new, [(verdict, gallery)])


def main(*paths: Path) -> None:
    print("| Images | `check`, s | Images a second | Peak of all processes, MiB |\n|---|---|---|---|")
    for path in paths:
        images = json.loads((path / "dataset.json").read_bytes())["counts"]["images"]
        seconds, peak = measure("check", path)
        print(f"| {images:,} | {seconds:.1f} | {images / seconds:.0f} | {peak:.0f} |", flush=True)
    with tempfile.TemporaryDirectory() as name, sync_playwright() as playwright:
        write_large_report(paths[0], folder := Path(name, "report"))
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        start = time.perf_counter()
        page.goto((folder / "index.html").as_uri())
        page.wait_for_selector(f"text=of {REPORT_IMAGES:,} images")
        page.wait_for_function("[...document.images].every(image => image.complete && image.naturalWidth)")
        print(f"\nA report on {REPORT_IMAGES:,} images opens in {time.perf_counter() - start:.2f} s.")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:])) if len(sys.argv) > 1 else sys.exit(__doc__)
