"""A script that reads STEP and IGES files with OpenCASCADE. Usage: occ_script.py LIBRARIES

Each line of standard input names a file in JSON, and gets a line of JSON on standard error: see `occ_files.serve`.
It is a process of its own because OpenCASCADE crashes on some damaged files, which must not end the user's Blender.
"""

import ctypes
import importlib
import os
import signal
import sys
from pathlib import Path

if __name__ == "__main__":
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(1, signal.SIGKILL)  # PR_SET_PDEATHSIG: a long read must not outlive its parent
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # nobody reads what OpenCASCADE prints, so it would fill the pipe
    sys.path[:0] = [str(Path(__file__).parents[1]), sys.argv[1]]
    importlib.import_module("cad.occ_files").serve()
