"""Stages that run beside one another, each a bounded number of items ahead, so that memory stays flat."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice, repeat, takewhile


def in_threads[Item, Result](
    work: Callable[[Item], Result], items: Iterable[Item], *, threads: int, ahead: int
) -> Generator[Result]:
    """`map`, in order. Closing it drops what has not started, and waits for the rest."""
    pool, pending = ThreadPoolExecutor(threads), deque[Future[Result]]()
    try:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > ahead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def in_background[Item](items: Iterable[Item], *, ahead: int) -> Iterator[Item]:
    """The same items, drawn by a thread of their own."""
    drawn = in_threads(_draw, repeat(iter(items)), threads=1, ahead=ahead)
    return (item for (item,) in takewhile(bool, drawn))


def _draw[Item](items: Iterator[Item]) -> list[Item]:
    return list(islice(items, 1))
