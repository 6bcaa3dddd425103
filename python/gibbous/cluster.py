"""Spreads independent work over a `dask.distributed` client, which does all the scheduling."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from .sampling import Progress

T = TypeVar("T")

# Enough tasks to balance a large cluster, and few enough that each repays its set-up.
TASKS = 200


def shares(count: int) -> list[range]:
    size = -(-count // TASKS)
    return [range(first, min(first + size, count)) for first in range(0, count, size)]


def run(
    client: Any,
    work: Callable[..., T],
    tasks: Mapping[range, tuple[Any, ...]],
    stage: str,
    progress: Progress,
) -> list[T]:
    """Calls `work` with each task's arguments, and returns the results in order."""
    from distributed import as_completed

    futures = {client.submit(work, *arguments, pure=False): share for share, arguments in tasks.items()}
    results, done, total = {}, 0, sum(map(len, tasks))
    try:
        for future, result in as_completed(futures, with_results=True, loop=client.loop):
            results[futures[future]] = result
            done += len(futures[future])
            progress(stage, done, total)
    finally:
        client.cancel(list(futures))
    return [results[share] for share in tasks]
