"""Trying again what may well succeed a second time."""

import time
from collections.abc import Callable


def retried[Result](
    action: Callable[[], Result], attempts: int, pause_s: Callable[[Exception, int], float | None]
) -> Result:
    """`pause_s` takes the error and the attempt's number. It returns None if another attempt is of no use."""
    for attempt in range(1, attempts):
        try:
            return action()
        except Exception as error:
            if (seconds := pause_s(error, attempt)) is None:
                raise
        time.sleep(seconds)
    return action()
