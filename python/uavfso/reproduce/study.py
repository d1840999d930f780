"""The paper's experiment as we read it, and the measurements that several figures share."""

import functools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from ..lab import Result, ber_sweep
from ..lab.experiment import BITS_AN_ENVIRONMENT, Experiment, Scheme
from ..lab.plots import Style, style
from ..lab.simulation import SimulatedLink
from ..modems import ModemSpec
from ..modems.classical import OnOffModem
from ..modems.classical.codes import Repetition
from ..physics.scenario import load_scenario

SCHEMES = {
    "ook": "OOK",
    "qam16": "16-QAM",
    "hamming-hard": "Hamming (7,4), hard",
    "hamming": "Hamming (7,4), soft",
    "ldpc": "LDPC (200,5,10)",
    "fcn": "FCN-AE",
    "cnn": "CNN-AE",
    "paper-noenv": "T-AE (no env, no Q)",
    "paper-noenv+dqn": "T-AE (no env, Q)",
    "paper": "T-AE (env, no Q)",
    "paper+dqn": "AEAT-AE (env, Q)",
    "repetition": "Repetition",
    "repetition-32": "Repetition",
    "viterbi": "Viterbi, K = 7",
    "default+dqn": "Our default, with Q",
}
"""The paper's schemes under its own names, then four that it leaves out."""
# What a code with the paper's rate gains from that rate alone.
_CONTROL = OnOffModem("repetition-32", Repetition(32))
_MODEMS: dict[str, ModemSpec] = {**{name: name for name in SCHEMES}, _CONTROL.name: _CONTROL}
SNRS_DB = tuple(range(-10, 31, 5))
TRAINING_SNR_DB = 10
PER_BIT_SNRS_DB = (10, 25)


@dataclass(frozen=True)
class Study:
    """Scenario `paper`, i.i.d. fading and no gains at the receiver."""

    quick: bool
    seed: int
    engine: str
    workers: int | None
    progress: bool

    @property
    def environments(self) -> int:
        return 88 if self.quick else 1000

    def sweep(
        self, modems: Iterable[ModemSpec], snrs_db: Sequence[float], per_bit: bool = False
    ) -> list[Result]:
        """Every point meets the same environments, so differences are sharper than intervals."""
        return ber_sweep(
            modems,
            snrs_db,
            per_bit=per_bit,
            random_environments=True,
            fading="iid",
            min_errors=0,
            max_bits=self.environments * BITS_AN_ENVIRONMENT,
            seed=self.seed,
            engine=self.engine,
            workers=self.workers,
            progress=self.progress,
        )

    def nominal_link(self, name: str, snr_db: float) -> SimulatedLink:
        paper, scheme = load_scenario("paper"), Scheme.of(_MODEMS[name], self.engine)
        return SimulatedLink(Experiment(scheme, paper, paper.nominal, snr_db, self.seed, "iid"))

    @functools.cached_property
    def curves(self) -> dict[str, list[Result]]:
        return _by_modem(self.sweep(_MODEMS.values(), SNRS_DB))

    @functools.cached_property
    def at_equal_energy(self) -> dict[str, list[Result]]:
        return _by_modem(self.sweep(_MODEMS.values(), PER_BIT_SNRS_DB, per_bit=True))

    def at_training_snr(self, name: str) -> Result:
        return self.curves[name][SNRS_DB.index(TRAINING_SNR_DB)]


def scheme_style(name: str) -> Style:
    return {**style(list(SCHEMES).index(name)), "linestyle": "--" if "+" in name else "-"}


def _by_modem(results: Sequence[Result]) -> dict[str, list[Result]]:
    return {name: [each for each in results if each["modem"] == name] for name in SCHEMES}
