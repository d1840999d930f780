"""Timing and reporting, shared by every benchmark."""

import os
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass


@dataclass(frozen=True)
class Row:
    feature: str
    interface: str
    size: object
    rate: float
    unit: str
    peer: str = ""
    peer_rate: float | None = None


def best_rate(run: Callable[[], object], items: float, repeats: int = 3) -> float:
    """Items a second in the fastest of `repeats` runs; short runs are repeated for 0.2 s."""
    times: list[float] = []
    while len(times) < repeats or sum(times) < 0.2:
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return items / min(times)


@contextmanager
def one_core() -> Iterator[None]:
    """Pins this thread, and every thread and process that it starts, to one core."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(cores)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


def _scaled(rate: float, unit: str) -> str:
    for factor, prefix in ((1e6, "M"), (1e3, "k")):
        if rate >= factor:
            return f"{rate / factor:.4g} {prefix}{unit}"
    return f"{rate:.3g} {unit}"


def report(rows: Iterable[Row]) -> None:
    """Prints a Markdown table."""
    print("| Feature | Interface | Size | Ours | Peer | Peer's rate | Ratio |")
    print("|---|---|---|---|---|---|---|")
    for row in rows:
        cells = [row.feature, row.interface, str(row.size), _scaled(row.rate, row.unit), row.peer]
        if row.peer_rate:
            cells += [_scaled(row.peer_rate, row.unit), f"{row.rate / row.peer_rate:.2f}x"]
        print("| " + " | ".join(cells + [""] * (7 - len(cells))) + " |", flush=True)
