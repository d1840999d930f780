"""A BER sweep in one call."""

import contextlib
import math
import time
from collections.abc import Iterable, Mapping, Sequence

from tqdm import tqdm

from .. import checks
from ..files import PathLike
from ..modems import ModemSpec
from ..physics.environment import Environment
from ..physics.scenario import Scenario, load_scenario
from ..telemetry import Mission
from .checkpoint import Checkpoint
from .conditions import (
    check_size,
    fixed_conditions,
    listed,
    mission_conditions,
    random_conditions,
)
from .experiment import Experiment, Scheme
from .point import Point, Result
from .scheduling import run_points

_SAVE_EVERY_S = 2.0
_LOWEST_SNR_DB = -100.0  # every modem guesses by here, and far lower the noise overflows float32


class SweepInterrupted(KeyboardInterrupt):
    """Ctrl-C during a sweep. `results` holds the points that had finished."""

    def __init__(self, results: list[Result]) -> None:
        super().__init__()
        self.results = results


def ber_sweep(
    modems: ModemSpec | Iterable[ModemSpec],
    snr_db: float | Iterable[float] | None = None,
    *,
    per_bit: bool = False,
    scenario: PathLike | Scenario = "paper",
    environment: Mapping[str, float] | Environment | None = None,
    vary: Mapping[str, Iterable[float]] | None = None,
    random_environments: bool = False,
    mission: Mission | None = None,
    mission_steps: int = 40,
    fading: str = "correlated",
    csi: bool = False,
    block_length: int | None = None,
    sample_rate: float = Experiment.sample_rate,
    turbulence_coherence_s: float | None = None,
    jitter_coherence_s: float | None = None,
    importance_sampling: bool = False,
    outage_threshold_db: float | None = None,
    min_errors: int = Experiment.min_errors,
    max_bits: int = Experiment.max_bits,
    seed: int | None = None,
    engine: str = "eager",
    workers: int | None = None,
    scheduler: str | None = None,
    checkpoint: PathLike | None = None,
    progress: bool = False,
) -> list[Result]:
    """Measure each modem at each SNR and environment, and return one dict a point.

    modems: anything that `load_modem` takes; "NAME+dqn" lets a model's controller skip layers.
    snr_db: per chip, or per information bit with `per_bit`. None: the scenario's power and noise.
    vary, random_environments, mission: at most one way to leave `environment`. `vary` maps
        parameters to their values; a mission is sampled at `mission_steps` times.
    csi: give each chip's gain to the modems that can use it. Those that need it always get it.
    block_length: chips a fade, in block fading. None: the whole blocks nearest to 2048 chips.
    importance_sampling: in block fading, draw deep fades often and weight them back.
    outage_threshold_db: also measure the share of chips whose own SNR is below this.
    min_errors, max_bits: a point stops once it is as precise as `min_errors` independent errors
        would make it (0: never), or after `max_bits`, rounded up to whole units.
    engine: "eager" or "compiled", for Transformer layers.
    workers, scheduler: local processes (None: all cores), or the address of a Dask scheduler.
        Neither changes the counts.
    checkpoint: a file in which counts are kept as they come, and from which they are resumed.
    """
    scenario = load_scenario(scenario)
    base = scenario.environment(environment)
    snrs_db = None if snr_db is None else [checks.snr_db(each) for each in listed("snr_db", snr_db)]
    if bool(vary) + bool(random_environments) + (mission is not None) > 1:
        raise ValueError("choose one of a swept parameter, random environments and a mission")
    if random_environments and environment:
        raise ValueError("random environments come from the scenario's ranges; set no parameter")
    if per_bit and snrs_db is None:
        raise ValueError("an SNR per bit needs an SNR; the scenario's own power is per chip")
    if mission is not None:
        conditions = mission_conditions(scenario, base, mission, mission_steps, snrs_db)
    elif random_environments:
        conditions = random_conditions(scenario, snrs_db)
    else:
        conditions = fixed_conditions(scenario, base, vary or {}, snrs_db)
    specs = listed("modems", modems)
    check_size(len(specs) * len(conditions))
    if workers is not None:
        workers = checks.integer("workers", workers, 1, 1024)
        if scheduler is not None:
            raise ValueError("a Dask scheduler brings its own workers; give one or the other")
    if block_length is not None:
        block_length = checks.integer("block_length", block_length, 1, 2**31)
    if outage_threshold_db is not None:
        outage_threshold_db = checks.number("outage_threshold_db", outage_threshold_db, -300, 300)
    store = None if checkpoint is None else Checkpoint(checkpoint)
    seed = checks.seed_or_fresh(store.seed if store and seed is None else seed)
    points = [
        Point(
            Experiment(
                scheme,
                scenario,
                condition.environment,
                max(condition.snr_db + 10 * math.log10(scheme.rate) * per_bit, _LOWEST_SNR_DB),
                seed,
                fading,
                scheme.takes_gains if csi else scheme.needs_gains,
                block_length,
                checks.number("sample_rate", sample_rate, 1e-3, 1e12, "Hz"),
                turbulence_coherence_s,
                jitter_coherence_s,
                bool(importance_sampling),
                outage_threshold_db,
                checks.integer("min_errors", min_errors, 0, 10**18),
                checks.integer("max_bits", max_bits, 1, 10**18),
                condition.time_s,
            )
        )
        for scheme in (Scheme.of(spec, engine) for spec in specs)
        for condition in conditions
    ]
    try:
        _run(points, workers, scheduler, store, progress)
    except KeyboardInterrupt:
        raise SweepInterrupted([point.result() for point in points if point.finished]) from None
    return [point.result() for point in points]


def _run(
    points: Sequence[Point],
    workers: int | None,
    scheduler: str | None,
    store: Checkpoint | None,
    progress: bool,
) -> None:
    if store:
        store.restore(points)
    shown = {id(point): point.progress for point in points}
    bar = tqdm(
        total=len(points),
        initial=sum(shown.values()),
        disable=not progress,
        delay=1,
        mininterval=0.5,
        miniters=0,
        leave=False,
        bar_format="{percentage:3.0f}%|{bar}| {n:.1f}/{total} points [{elapsed}<{remaining}]",
    )
    saved_at = time.monotonic()
    try:
        with bar, contextlib.closing(run_points(points, workers, scheduler)) as updates:
            for point in updates:
                reached = max(point.progress, shown[id(point)])
                bar.update(min(reached - shown[id(point)], bar.total - bar.n))
                shown[id(point)] = reached
                if store and time.monotonic() - saved_at > _SAVE_EVERY_S:
                    store.save(points)
                    saved_at = time.monotonic()
    finally:
        if store:
            store.save(points)
