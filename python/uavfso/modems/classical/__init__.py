"""The modems that need no training."""

from collections.abc import Callable

from ..base import Modem
from .codes import HardHamming, PulsePosition, Repetition, SoftHamming
from .ldpc import Ldpc
from .on_off import OnOffModem
from .qam import Qam16
from .viterbi import Viterbi


def _conv9() -> Modem:
    from ..trellis import TrellisCode

    return OnOffModem("conv9", TrellisCode())


CLASSICAL_MODEMS: dict[str, Callable[[], Modem]] = {
    "ook": lambda: OnOffModem("ook", Repetition(1)),
    "repetition": lambda: OnOffModem("repetition", Repetition(2)),
    "ppm": lambda: OnOffModem("ppm", PulsePosition(), duty=0.25),
    "qam16": Qam16,
    "hamming-hard": lambda: OnOffModem("hamming-hard", HardHamming()),
    "hamming": lambda: OnOffModem("hamming", SoftHamming()),
    "ldpc": lambda: OnOffModem("ldpc", Ldpc()),
    "viterbi": lambda: OnOffModem("viterbi", Viterbi()),
    "conv9": _conv9,
}
