"""How many labelled instances of floating scenes lie in a band of visibility, and what aiming at it costs."""

import argparse
import json
import tempfile
from pathlib import Path

import numpy as np
from against_blenderproc import HERE, bench_recipe, generate, header, row

BANDS = ((0.15, 0.35), (0.4, 0.6), (0.65, 0.85))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scenes", type=int, default=4)
    parser.add_argument("--shared", type=Path, default=HERE.parents[1] / "shared")
    arguments = parser.parse_args()
    print(header("Procedure", "Band", "Instances", "In the band", "Time, against occlusion off"))
    for procedure in ("hdri_float", "room_float"):
        recipe = bench_recipe(arguments.shared.resolve(), procedure, arguments.scenes)
        with tempfile.TemporaryDirectory() as folder:
            off_s = generate(recipe | {"occlusion": {"enabled": False}}, Path(folder, "off"))[0]
            for number, (low, high) in enumerate(BANDS):
                out = Path(folder, str(number))
                slowdown = generate(recipe | {"occlusion": {"visible": [low, high]}}, out)[0] / off_s
                files = (json.loads(path.read_bytes()) for path in out.glob("annotations/*"))
                visible = np.array([note["visib_fract"] for file in files for note in file["annotations"]])
                inside = np.mean((visible >= low) & (visible <= high))
                cells = f"`{procedure}`", f"{low} to {high}", len(visible), f"{inside:.0%}", f"{slowdown:.2f}x"
                print(row(*cells), flush=True)


if __name__ == "__main__":
    main()
