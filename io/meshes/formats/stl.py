"""STL, through trimesh."""

import codecs
import io
import re
from pathlib import Path

from trimesh.exchange.stl import load_stl_ascii, load_stl_binary

from ..model import Model, Node, UnreadableError, joined
from ..surfaces import surface_mesh

_HEADER_BYTES, _FACE_BYTES = 84, 50
_TEXT = re.compile(rb"\s*solid(.{0,1000}?facet\s+normal|[^\0]*$)", re.IGNORECASE | re.DOTALL)


def read_stl(path: Path) -> Model:
    content = path.read_bytes()
    stated = int.from_bytes(content[80:_HEADER_BYTES], "little")
    held, rest = divmod(len(content) - _HEADER_BYTES, _FACE_BYTES)
    text = content.removeprefix(codecs.BOM_UTF8)
    if held < 0 or ((held, rest) != (stated, 0) and _TEXT.match(text)):  # binary files may start with "solid" too
        if (lower := text.lower()).rfind(b"vertex") > lower.rfind(b"endsolid"):
            raise UnreadableError("is cut short: it does not end with 'endsolid'.")
        loaded = load_stl_ascii(io.BytesIO(text.decode("ascii", "ignore").replace("\r", "\n").encode()))
    elif stated > held:
        raise UnreadableError(f"is cut short, or no STL file: it has room for {held:,} of its {stated:,} triangles.")
    else:
        count = stated or (0 if rest else held)  # a program that writes as it goes may leave the count at 0
        faces = content[_HEADER_BYTES : _HEADER_BYTES + count * _FACE_BYTES]
        loaded = load_stl_binary(io.BytesIO(bytes(80) + count.to_bytes(4, "little") + faces))
    solids = loaded["geometry"].values() if "geometry" in loaded else [loaded]
    return Model([Node(mesh=joined(surface_mesh(solid["vertices"], solid["faces"]) for solid in solids))])
