"""Shares a kernel's work among threads."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from threading import get_ident
from typing import TypeVar

T = TypeVar("T")


def in_blocks(work: Callable[[int, int], object], count: int, threads: int, size: int = 0) -> None:
    """Call `work(start, stop)` over `range(count)`. Blocks are small enough to balance and to interrupt."""
    size = size or min(max(count // (8 * threads), 64), 1024)
    pool = ThreadPoolExecutor(threads)
    try:
        list(pool.map(lambda start: work(start, min(start + size, count)), range(0, count, size)))
    finally:
        pool.shutdown(cancel_futures=True)


def per_thread(make: Callable[[], T]) -> Callable[[], T]:
    """Gives each thread the same room to work in, block after block."""
    made = cache(lambda thread: make())
    return lambda: made(get_ident())
