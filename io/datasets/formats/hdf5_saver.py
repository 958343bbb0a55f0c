"""A script that saves the arrays it is sent as HDF5 files, and answers each with None or an error's text.

It is a process of its own because h5py does not load inside a Blender that links another HDF5, as Debian's does,
and because h5py holds Python's lock while it compresses.
"""

import os
import pickle
import signal
import sys
from typing import Any


def save(path: str, arrays: dict[str, Any], links: dict[str, str]) -> None:
    import h5py

    with h5py.File(path, "w", locking=False) as file:
        for key, value in arrays.items():
            packing = {}
            if value.size > 255 and value.ndim > 1:
                # Narrow strips of one channel put the row above within the compressor's easy reach.
                chunks = (
                    (len(value), min(value.shape[1], 32), 1)
                    if value.ndim == 3
                    else (min(len(value), 128), value.shape[1])
                )
                packing = {"chunks": chunks, "compression": "gzip", "compression_opts": 1}
                packing["shuffle"] = value.dtype.kind == "f"
            file.create_dataset(key, data=value, track_times=False, **packing)
        for alias, key in links.items():
            file[alias] = file[key]


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    sys.path.insert(0, sys.argv[1])
    while True:
        try:
            save(*pickle.load(sys.stdin.buffer))
            answer = None
        except EOFError:
            break
        except (OSError, RuntimeError) as error:
            number = getattr(error, "errno", None)
            answer = os.strerror(number) if number else str(error)
        pickle.dump(answer, sys.stdout.buffer)
        sys.stdout.buffer.flush()
