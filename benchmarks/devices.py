"""Hold a GPU's labels and pictures against the CPU's, and time it with different numbers of workers."""

import argparse
import tempfile
from pathlib import Path

import h5py
import numpy as np
from against_blenderproc import HERE, bench_recipe, generate, header, row


def differences(one: Path, other: Path) -> tuple[bool, float]:
    """Whether all labels of the images in `one` are equal, and the pictures' mean PSNR."""
    equal, errors = True, []
    for path in sorted(one.glob("hdf5/*.hdf5")):
        with h5py.File(path) as ours, h5py.File(other / "hdf5" / path.name) as theirs:
            equal &= all(np.array_equal(ours[key][()], theirs[key][()]) for key in ours if key != "colors")
            errors.append(np.mean((ours["colors"][()].astype(float) - theirs["colors"][()]) ** 2))
    with np.errstate(divide="ignore"):
        return equal, float(np.mean(10 * np.log10(255**2 / np.array(errors))))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="optix")
    parser.add_argument("--workers", type=int, nargs="+", default=[1, 2, 3, 4, 6])
    parser.add_argument("--scenes", type=int, default=60)
    parser.add_argument("--shared", type=Path, default=HERE.parents[1] / "shared")
    arguments = parser.parse_args()
    recipe = bench_recipe(arguments.shared.resolve(), "default", arguments.scenes)
    print(header("Workers", "s/image", "Minutes for 15,000", "Labels equal the CPU's", "dB against the CPU's pictures"))
    with tempfile.TemporaryDirectory() as folder:
        generate(
            recipe | {"images": min(20, recipe["images"]), "render": {"device": "cpu"}}, on_cpu := Path(folder, "cpu")
        )
        for workers in arguments.workers:
            out = Path(folder, str(workers))
            seconds = (
                generate(recipe | {"render": {"device": arguments.device}}, out, "--workers", workers)[0]
                / recipe["images"]
            )
            equal, decibels = differences(on_cpu, out)
            print(
                row(workers, f"{seconds:.2f}", f"{seconds * 250:.0f}", "yes" if equal else "NO", f"{decibels:.1f}"),
                flush=True,
            )


if __name__ == "__main__":
    main()
