"""A recorded PRBS transmission: the chips that arrived, beside those that were sent."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..modems import CodedModem, Knowledge, Modem
from ..modems.base import Bits, Floats
from .codec import GroupCodec, common_scale
from .diagnosis import Diagnosis
from .frame import CONTENTS
from .groups import Group
from .receiver import Receiver
from .transmitter import prbs_of_group
from .waveform import Samples

MAX_FRAMES = 4096
"""Frames read from one recording. That is 34 million chips, and 400 MB."""
_EQUALISER_REACH = 10


@dataclass(frozen=True)
class KnownGroup:
    """[frames, PAYLOAD_CHIPS] arrays, in units of the noise's deviation."""

    chips: Floats
    gains: Floats
    sent: Bits
    rows: list[int]
    """Where in the group these frames lie."""
    bits: Bits


@dataclass(frozen=True)
class Capture:
    codec: GroupCodec
    groups: list[KnownGroup]

    def split(self, held_out: float) -> tuple["Capture", "Capture"]:
        """The earlier groups, to learn from, and the later ones, to test on."""
        if len(self.groups) < 2:
            raise ValueError("the recording needs two whole groups; send a longer PRBS")
        cut = len(self.groups) - max(1, round(held_out * len(self.groups)))
        return Capture(self.codec, self.groups[:cut]), Capture(self.codec, self.groups[cut:])

    @property
    def bits(self) -> int:
        return len(self.groups) * self.codec.bits

    def errors_with(self, modem: Modem, knowledge: Knowledge) -> int:
        """Bit errors when `modem`, which has the transmitter's code, receives these groups."""
        codec = GroupCodec(modem, self.codec.depth, self.codec.has_outer_code)
        knowledge = replace(knowledge, noise_sigma=1.0, fading="correlated")
        return self._errors(
            lambda g: codec.decode_rows(g.rows, g.chips, g.gains, knowledge, codec.bits)
        )

    def errors_with_equaliser(self, equaliser: "LinearEqualiser") -> int:
        codec = self.codec
        return self._errors(
            lambda g: codec.decode_llrs(g.rows, equaliser(g.chips, g.gains), codec.bits)
        )

    def joined(self, field: str) -> np.ndarray:
        """The chips, gains or sent chips of every frame."""
        return np.vstack([getattr(group, field) for group in self.groups])

    def _errors(self, decode: Callable[[KnownGroup], Bits]) -> int:
        return sum(int(np.count_nonzero(decode(group) != group.bits)) for group in self.groups)


def read_capture(receiver: Receiver, pieces: Iterable[Samples]) -> Capture:
    """The groups of the first PRBS transmission, less those that the recording cuts short."""
    if not isinstance(receiver.modem, CodedModem):
        raise ValueError(f"{receiver.modem.name} has no code of its own; start from csi or default")
    diagnosis = Diagnosis(receiver.sync.sps, receiver.sync.subcarrier)
    found: list[Group] = []
    other_content = False
    for group in _groups(receiver, pieces, diagnosis):
        if CONTENTS[group.header.content] != "prbs":
            other_content = True
        elif group.heard and (not found or group.header.format == found[0].header.format):
            found.append(group)
            if len(found) * group.header.depth >= MAX_FRAMES:
                break
    if not found:
        wrong_content = "the recording holds data, not a PRBS; send one with `uavfso tx --prbs`"
        raise ValueError(
            wrong_content if other_content else receiver.problem or diagnosis.explain()
        )
    codec = receiver.codec_for(found[0].header)
    if codec is None:
        raise ValueError(receiver.problem)
    whole = found[not found[0].frames[0] : len(found) - (not found[-1].frames[-1])]
    return Capture(codec, [_known(group, codec, receiver.knowledge) for group in whole])


def _groups(receiver: Receiver, pieces: Iterable[Samples], diagnosis: Diagnosis) -> Iterator[Group]:
    for piece in pieces:
        diagnosis.feed(piece)
        yield from filter(None, receiver.collector.feed(receiver.sync.feed(piece)))
    yield from filter(None, receiver.collector.feed(receiver.sync.flush()))
    yield from receiver.collector.flush()


def _known(group: Group, codec: GroupCodec, knowledge: Knowledge) -> KnownGroup:
    bits = prbs_of_group(codec, group.index)
    rows = [row for row, levels in enumerate(group.frames) if levels]
    chips, gains, scaled = common_scale(group.present, knowledge)
    sigma = np.float32(scaled.noise_sigma or 1)
    sent = codec.encode(bits, knowledge)[rows].astype(np.uint8)
    return KnownGroup(chips / sigma, gains / sigma, sent, rows, bits)


class LinearEqualiser:
    """The classical yardstick for a fine-tuned receiver: 21 taps fitted by least squares."""

    def __init__(self, groups: Sequence[KnownGroup]) -> None:
        size = 2 * _EQUALISER_REACH + 2
        gram, moment = np.zeros((size, size)), np.zeros(size)
        for group in groups:
            inputs = self._inputs(group.chips, group.gains)
            gram += inputs.T @ inputs
            moment += inputs.T @ ((group.sent - np.float32(0.5)) * group.gains).ravel()
        self._taps = np.linalg.lstsq(gram, moment, rcond=None)[0].astype(np.float32)
        power = sum(float((group.gains**2).sum(dtype=np.float64)) for group in groups) / 4
        # The output is mu * signal plus noise of variance mu (1 - mu) * the signal's power.
        chips = sum(group.chips.size for group in groups)
        self._weight = np.float32(chips / max(power - float(self._taps @ moment), 1e-6 * power))

    def __call__(self, chips: Floats, gains: Floats) -> Floats:
        return (self._inputs(chips, gains) @ self._taps).reshape(chips.shape) * gains * self._weight

    @staticmethod
    def _inputs(chips: Floats, gains: Floats) -> Floats:
        centred = np.pad(chips - gains / 2, ((0, 0), (_EQUALISER_REACH,) * 2))
        windows = np.lib.stride_tricks.sliding_window_view(
            centred, 2 * _EQUALISER_REACH + 1, axis=1
        )
        return np.dstack([windows, gains]).reshape(chips.size, -1)
