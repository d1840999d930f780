"""Running the tasks of many points: in this process, on local cores or on a Dask cluster."""

import concurrent.futures
import contextlib
import pkgutil
import signal
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Executor, Future

import loky
from threadpoolctl import threadpool_limits

from .. import __version__
from .point import Point
from .simulation import Counts, run_task

_ALONE_S = 1.5  # work that ends sooner than this is not worth starting processes for
_CONNECT_S = 10
_FIRST_WORKER_S = 120
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")

Pool = tuple[Executor, Callable[[], int]]
"""An executor, and a function that says how many tasks it can run at once just now."""


def run_points(
    points: Sequence[Point], workers: int | None, scheduler: str | None
) -> Generator[Point, None, None]:
    """Finish every point, yielding one each time that it has merged a task."""
    if scheduler is not None:
        with _cluster(scheduler) as pool:
            yield from _run_in_pool(points, pool)
        return
    cores = workers or loky.cpu_count()
    if cores == 1 or workers is None:
        deadline = time.monotonic() + _ALONE_S
        with threadpool_limits(1):
            for point in points:
                while not point.finished and (cores == 1 or time.monotonic() < deadline):
                    point.merge(run_task(point.experiment, point.tasks))
                    yield point
    if not all(point.finished for point in points):
        with _local_processes(cores) as pool:
            yield from _run_in_pool(points, pool)


def _run_in_pool(points: Sequence[Point], pool: Pool) -> Iterator[Point]:
    executor, capacity = pool
    # For each unfinished point, the tasks after its merged ones, in order.
    queues: list[tuple[Point, list[Future[Counts]]]] = [
        (point, []) for point in points if not point.finished
    ]
    while queues:
        running = [task for _, tasks in queues for task in tasks if not task.done()]
        slots = 2 * max(capacity(), 1)
        for _ in range(slots - len(running)):
            open_queues = [
                (point, tasks)
                for point, tasks in queues
                if point.experiment.task_units(point.tasks + len(tasks)) and len(tasks) < 2 * slots
            ]
            if not open_queues:
                break
            # A point's next task is sure to be needed; later ones may fall beyond its stop.
            point, tasks = min(open_queues[: 2 * slots], key=lambda queue: len(queue[1]))
            tasks.append(executor.submit(run_task, point.experiment, point.tasks + len(tasks)))
            running.append(tasks[-1])
        if not any(tasks and tasks[0].done() for _, tasks in queues):
            concurrent.futures.wait(running, 1, concurrent.futures.FIRST_COMPLETED)
        for point, tasks in queues:
            while tasks and tasks[0].done():
                point.merge(tasks.pop(0).result())
                if point.finished:
                    tasks.clear()  # not cancelled: loky cannot shut down round a cancelled task
                yield point
        queues = [(point, tasks) for point, tasks in queues if not point.finished]


def _die_quietly_on_interrupt() -> None:
    """Ctrl-C reaches the whole process group. Only the parent should report it."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


@contextlib.contextmanager
def _local_processes(count: int) -> Iterator[Pool]:
    executor = loky.get_reusable_executor(
        count, initializer=_die_quietly_on_interrupt, env=_ONE_THREAD
    )
    try:
        yield executor, lambda: count
    except BaseException as error:
        executor.shutdown(kill_workers=True)
        if isinstance(error, concurrent.futures.BrokenExecutor):
            raise OSError("a worker process died, perhaps for lack of memory") from error
        raise


@contextlib.contextmanager
def _cluster(address: str) -> Iterator[Pool]:
    try:
        from distributed import Client
    except ImportError as error:
        raise ImportError("a cluster needs Dask: pip install 'dask[distributed]'") from error

    with Client(address, timeout=_CONNECT_S, set_as_default=False) as client:
        try:
            client.wait_for_workers(1, timeout=_FIRST_WORKER_S)
        except TimeoutError:
            raise OSError(f"no worker joined {address} within {_FIRST_WORKER_S} s") from None
        # Dask would wait for ever on a task that its machines cannot unpickle.
        version = pkgutil.resolve_name, "gnuradio.uavfso:__version__"
        try:
            versions = {client.run_on_scheduler(*version), *client.run(*version).values()}
        except ImportError as error:
            versions = {str(error)}
        if versions != {__version__}:
            raise ImportError(
                f"the scheduler and every worker need gr-uavfso {__version__}, "
                f"but they report: {', '.join(sorted(versions))}"
            )
        try:
            yield client.get_executor(pure=False), lambda: sum(client.nthreads().values())
        except concurrent.futures.CancelledError as error:
            raise OSError(f"lost the Dask scheduler at {address}") from error
