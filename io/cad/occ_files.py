"""Answer requests to read a file, by saving its products and their meshes as .npz."""

import json
import sys
from pathlib import Path

import numpy as np
from OCP.Message import Message
from OCP.TCollection import TCollection_ExtendedString
from OCP.TDocStd import TDocStd_Document

from .occ_iges import read_iges
from .occ_labels import BadFileError
from .occ_step import read_step


def serve() -> None:
    """The answer's `refusal` is empty, or continues a sentence that starts with the file's name."""
    for line in sys.stdin:
        refusal = ""
        try:
            save(**json.loads(line))
        except BadFileError as error:
            refusal = str(error)
        print("\n" + json.dumps({"refusal": refusal}), file=sys.stderr, flush=True)


def save(path: str, is_iges: bool, folder: str, out: str) -> None:
    """The files that `path` refers to are looked for in `folder`."""
    Message.DefaultMessenger_s().ChangePrinters().Clear()
    document = TDocStd_Document(TCollection_ExtendedString("XmlXCAF"))
    products = read_iges(path, document) if is_iges else read_step(path, Path(folder), document)
    points = np.concatenate([np.empty((0, 9)), *(points for points, _ in products.patches)])
    faces = np.concatenate([np.empty((0, 3), np.int32), *(faces for _, faces in products.patches)])
    with open(out, "wb") as file:
        np.savez(
            file,
            tree=np.bytes_(json.dumps(products.tree)),
            vertices=points[:, :3],
            shading=points[:, 3:].astype(np.float32),
            faces=faces.astype(np.int32),
        )
