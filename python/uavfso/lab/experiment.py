"""The settings of one point of a sweep, and how its work divides into units and tasks."""

import dataclasses
import functools
import hashlib
import json
import math
import os
import zlib
from dataclasses import dataclass
from typing import Any

from .. import checks
from ..modems import CodedModem, Modem, ModemSpec, load_modem, modem_names
from ..physics.budget import ensemble_mean_gain, link_budget
from ..physics.channel import FADING_MODES
from ..physics.environment import Environment
from ..physics.scenario import Scenario

ADAPTIVE_SUFFIX = "+dqn"
BITS_AN_ENVIRONMENT = 2048
_FADE_CHIPS = 2048
_MAX_UNIT_CHIPS = 2**22
_FIRST_TASK_CHIPS = 2**17
_FIRST_TASK_ENVIRONMENTS = 8
_MIN_UNITS = 2


@dataclass(frozen=True)
class Scheme:
    """A modem as workers load it, with the facts that planning needs."""

    source: str | Modem
    engine: str
    name: str
    adaptive: bool
    """Whether the model's DQN controller chooses its layers."""
    digest: str | None
    block_bits: int
    block_chips: int
    codeword_bits: int
    """The most bits that depend on each other when chips fade independently."""
    takes_gains: bool
    needs_gains: bool

    @classmethod
    def of(cls, spec: ModemSpec, engine: str) -> "Scheme":
        # Not "auto": the two engines round differently, and a seed must fix the counts.
        engine = checks.choice("engine", engine, ("eager", "compiled"))
        source = os.fspath(spec) if isinstance(spec, os.PathLike) else spec
        adaptive = isinstance(source, str) and source.endswith(ADAPTIVE_SUFFIX)
        if isinstance(source, str):
            source = source.removesuffix(ADAPTIVE_SUFFIX)
            if source not in modem_names() and os.path.isfile(source):
                source = os.path.abspath(source)  # a worker may have started in another folder
        modem = load_modem(source, engine)
        if adaptive and not modem.decoder_depth:
            raise ValueError(f"{modem.name} has no layers for {ADAPTIVE_SUFFIX} to choose")
        code = modem.code if isinstance(modem, CodedModem) and not modem.digest else modem
        return cls(
            source,
            engine,
            modem.name + ADAPTIVE_SUFFIX * adaptive,
            adaptive,
            modem.digest,
            checks.integer("block_bits", modem.block_bits, 1, _MAX_UNIT_CHIPS),
            checks.integer("block_chips", modem.block_chips, 1, _MAX_UNIT_CHIPS),
            getattr(code, "codeword_bits", modem.block_bits),
            modem.takes_gains or modem.needs_gains,
            modem.needs_gains,
        )

    @property
    def rate(self) -> float:
        return self.block_bits / self.block_chips

    def load(self) -> Modem:
        if isinstance(self.source, Modem):
            return self.source
        return _load(self.source, self.engine, self.digest)


@functools.lru_cache(maxsize=32)
def _load(source: str, engine: str, digest: str | None) -> Modem:
    modem = load_modem(source, engine)
    if modem.digest != digest:
        raise ValueError(f"the model {source} differs from the one that this sweep began with")
    return modem


@dataclass(frozen=True)
class Experiment:
    """Everything that decides a point's counts. The fields are `ber_sweep`'s arguments."""

    scheme: Scheme
    scenario: Scenario
    environment: Environment | None
    """None: drawn afresh for each unit."""
    snr_db: float
    seed: int
    fading: str
    csi: bool = False
    block_length: int | None = None
    sample_rate: float = 1e6
    turbulence_coherence_s: float | None = None
    jitter_coherence_s: float | None = None
    importance_sampling: bool = False
    outage_threshold_db: float | None = None
    min_errors: int = 100
    max_bits: int = 10**7
    time_s: float | None = None
    """The point's place in a mission."""

    def __post_init__(self) -> None:
        checks.choice("fading", self.fading, FADING_MODES)
        if self.unit_chips > _MAX_UNIT_CHIPS:
            raise ValueError(
                f"make block_length a multiple of {self.scheme.name}'s "
                f"{self.scheme.block_chips} chips, and at most {_MAX_UNIT_CHIPS}"
            )
        if self.importance_sampling and (self.fading != "block" or self.environment is None):
            raise ValueError("importance sampling needs block fading and a fixed environment")
        if self.importance_sampling and self.fade_chips % self.scheme.block_chips:
            raise ValueError(
                "importance sampling needs a block_length that is a multiple of "
                f"{self.scheme.name}'s {self.scheme.block_chips} chips"
            )

    @property
    def mean_gain(self) -> float:
        """The physical E[h] to which `snr_db` refers."""
        if self.environment is None:
            return ensemble_mean_gain(self.scenario)
        return link_budget(self.scenario, self.environment).mean_gain

    @property
    def fade_chips(self) -> int:
        """How long a gain lasts in block fading: by default about 2048 chips, in whole blocks."""
        block = self.scheme.block_chips
        return self.block_length or block * max(round(_FADE_CHIPS / block), 1)

    @property
    def unit_chips(self) -> int:
        """The shortest run of whole blocks that is independent of its neighbours."""
        block = self.scheme.block_chips
        if self.importance_sampling:
            return block
        chips = math.lcm(block, self.fade_chips) if self.fading == "block" else block
        if self.environment is None:
            # An environment is costly to set up, so it serves several blocks.
            return chips * math.ceil(
                BITS_AN_ENVIRONMENT / (chips // block * self.scheme.block_bits)
            )
        return chips

    @property
    def unit_blocks(self) -> int:
        return self.unit_chips // self.scheme.block_chips

    @property
    def unit_bits(self) -> int:
        return self.unit_blocks * self.scheme.block_bits

    def task_units(self, index: int) -> int:
        """The size of task `index`; 0 once the bit budget is spent.

        Tasks start small, so that an easy point stops early, and double until their overhead is
        negligible. Nothing here depends on the workers, so neither do the counts.
        """
        if self.environment is None:
            first, doublings = _FIRST_TASK_ENVIRONMENTS, 2
        else:
            first = math.ceil(_FIRST_TASK_CHIPS / self.unit_chips)
            doublings = 2 if self.scheme.digest else 6
        size = first << min(index, doublings)
        before = size - first + max(index - doublings, 0) * size
        budget = max(math.ceil(self.max_bits / self.unit_bits), _MIN_UNITS)
        return min(size, max(budget - before, 0))

    @property
    def stream(self) -> int:
        """Gives each point of a curve its own random numbers, whatever else the sweep holds."""
        place = [self.snr_db, self.time_s or 0]
        place += self.environment.as_dict().values() if self.environment else []
        return zlib.crc32(" ".join(f"{value:.9g}" for value in place).encode())

    def settings(self) -> dict[str, Any]:
        plain = {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}
        del plain["scheme"]
        return {
            "modem": self.scheme.name,
            "model_sha256": self.scheme.digest,
            "engine": self.scheme.engine if self.scheme.digest else None,
            "rate": self.scheme.rate,
            "block_bits": self.scheme.block_bits,
            "block_chips": self.scheme.block_chips,
            **plain,
            "block_length": self.fade_chips if self.fading == "block" else None,
            "environment": self.environment.as_dict() if self.environment else None,
            "scenario": self.scenario.as_dict(),
        }

    def key(self) -> str:
        """Equal for experiments whose counts must be equal."""
        return hashlib.sha256(json.dumps(self.settings(), sort_keys=True).encode()).hexdigest()
