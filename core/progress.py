"""Long loops over pictures: their progress on standard error, and reading ahead."""

import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor

from tqdm import tqdm


def counted[Item](items: Sequence[Item], what: str) -> Iterable[Item]:
    return tqdm(items, what, delay=2, mininterval=0.2 if sys.stderr.isatty() else 30)  # a log file needs few lines


def ahead[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item], threads: int = 4
) -> Iterator[Result]:
    """`map`, worked out a few items early in other threads. Decoding pictures would keep a GPU waiting."""
    with ThreadPoolExecutor(threads) as pool:
        begun = deque[Future[Result]]()
        for item in items:
            begun.append(pool.submit(function, item))
            if len(begun) > threads:
                yield begun.popleft().result()
        yield from (future.result() for future in begun)
