"""Results that are kept for as long as the mesh or part that they were made from."""

from collections.abc import Callable
from functools import wraps
from weakref import WeakKeyDictionary


def while_alive[Owner, Result](function: Callable[[Owner], Result]) -> Callable[[Owner], Result]:
    """Clutter is made anew for each scene, and a cache of fixed size would keep hundreds of dead pieces."""
    kept: WeakKeyDictionary[Owner, Result] = WeakKeyDictionary()

    @wraps(function)
    def remembering(owner: Owner) -> Result:
        if owner not in kept:
            kept[owner] = function(owner)
        return kept[owner]

    return remembering
