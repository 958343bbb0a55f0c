"""The task of OpenCASCADE's process: saving a file's products and their meshes as .npz."""

import json
from pathlib import Path

import numpy as np
from OCP.Message import Message
from OCP.TCollection import TCollection_ExtendedString
from OCP.TDocStd import TDocStd_Document

from ...process.parent import Parent
from .occ_iges import read_iges
from .occ_labels import BadFileError
from .occ_step import read_step


def read_files(parent: Parent) -> None:
    parent.answer_orders(_save)


def _save(path: str, is_iges: bool, folder: Path, out: Path) -> str | None:
    """The files that `path` refers to are looked for in `folder`. Returns any refusal, to follow the file's name."""
    Message.DefaultMessenger_s().ChangePrinters().Clear()
    document = TDocStd_Document(TCollection_ExtendedString("XmlXCAF"))
    try:
        products = read_iges(path, document) if is_iges else read_step(path, folder, document)
    except BadFileError as error:
        return str(error)
    except OSError as error:
        return f"could not be read: {error}."
    points = np.concatenate([np.empty((0, 9)), *(points for points, _ in products.patches)])
    faces = np.concatenate([np.empty((0, 3), np.int32), *(faces for _, faces in products.patches)])
    tree, shading = np.bytes_(json.dumps(products.tree)), points[:, 3:].astype(np.float32)
    with out.open("wb") as file:
        np.savez(file, tree=tree, vertices=points[:, :3], shading=shading, faces=faces.astype(np.int32))
    return None
