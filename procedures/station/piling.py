"""Parts poured into a region."""

from collections.abc import Sequence

from ...core.parts import Part, Placed
from ..context import Context
from .setup import Station


def piled(context: Context, station: Station, parts: Sequence[Part]) -> list[Placed]:
    raise NotImplementedError
