"""What the testbed link costs in dB: `python bench/link_quality.py [modem] [sync|fades|led]`.

Each figure is the SNR at which the BER crosses 1e-3, interpolated between the two nearest points
of a 0.5 dB grid. The same seed serves every point of a curve.
"""

import math
import sys
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from gnuradio.uavfso.link.capture import LinearEqualiser, read_capture
from gnuradio.uavfso.link.receiver import PrbsCount, Receiver
from gnuradio.uavfso.link.transmitter import Transmitter, nominal_knowledge
from gnuradio.uavfso.modems import Modem, load_modem
from gnuradio.uavfso.physics.channel import Channel
from gnuradio.uavfso.physics.front_end import FrontEnd
from scipy import ndimage

TARGET_BER = 1e-3
STEP_DB = 0.5
SPS = 4


def crossing(label: str, ber_at: Callable[[float], float], snr_db: float) -> float:
    ber = ber_at(snr_db)
    step = STEP_DB if ber > TARGET_BER else -STEP_DB
    while ((beyond := ber_at(snr_db + step)) > TARGET_BER) == (ber > TARGET_BER):
        snr_db, ber = snr_db + step, beyond
    ber, beyond = max(ber, 1e-7), max(beyond, 1e-7)
    snr_db += step * math.log(TARGET_BER / ber) / math.log(beyond / ber)
    print(f"{label:64} {snr_db:5.2f} dB", flush=True)
    return snr_db


def prbs(modem: Modem | str, groups: int, interleaver_ms: float = 200) -> np.ndarray:
    transmitter = Transmitter(modem, SPS, None, interleaver_ms, content="prbs", seed=0)
    pieces = [piece for _ in range(groups - 1) for piece in transmitter.group()]
    return np.concatenate([*pieces, *transmitter.finish()])


def through(light: np.ndarray, snr_db: float, seed: int = 1, **channel: object) -> np.ndarray:
    return Channel(
        snr_db=snr_db, sample_rate=SPS * 1e6, samples_per_chip=SPS, seed=seed, **channel
    )(light)


def link_ber(modem: Modem, light: np.ndarray, snr_db: float, **channel: object) -> float:
    """A group that never arrives counts as guessed."""
    transmitter = Transmitter(modem, SPS)
    events = Receiver(modem, SPS).receive(through(light, snr_db, **channel))
    counts = [event for event in events if isinstance(event, PrbsCount)]
    groups = round(len(light) / transmitter.sample_rate / transmitter.group_seconds)
    return (
        sum(count.errors / count.bits for count in counts) + (groups - len(counts)) / 2
    ) / groups


def ideal_ber(modem: Modem, fading: str, snr_db: float) -> float:
    """One sample a chip, perfect timing, and the true gain and noise."""
    channel = Channel(snr_db=snr_db, fading=fading, seed=2)
    knowledge = replace(nominal_knowledge(), noise_sigma=channel.noise_sigma, fading=fading)
    bits = np.random.default_rng(3).integers(0, 2, (2**21 // modem.block_bits, modem.block_bits))
    chips = modem.encode(bits.astype(np.uint8), knowledge)
    gains = np.empty_like(chips)
    received = channel(chips, gains=gains).reshape(chips.shape)
    return float(np.mean((modem.decode(received, knowledge, gains) > 0) != bits))


def sync(modem: Modem) -> None:
    crossing("no fading: ideal timing, known gain", partial(ideal_ber, modem, "none"), 5.0)
    light = prbs(modem, 20)
    crossing("no fading: link", partial(link_ber, modem, light, fading="none"), 5.5)
    drifting = ndimage.map_coordinates(light, [np.arange(0.4, len(light), 1.0002)])
    for label, front_end in (("", None), (", AC-coupled at 1 kHz", FrontEnd(ac_coupling_hz=1e3))):
        ber_at = partial(link_ber, modem, drifting, fading="none", front_end=front_end)
        crossing(f"no fading: link, 200 ppm{label}", ber_at, 6.0)


def fades(modem: Modem) -> None:
    crossing("i.i.d. fading: ideal timing, known gain", partial(ideal_ber, modem, "iid"), 7.5)
    slow = {"turbulence_coherence_s": 2e-3, "jitter_coherence_s": 2e-3}
    ber_at = partial(link_ber, modem, prbs(modem, 100), **slow)
    crossing("2 ms fades: link, 200 ms interleaver", ber_at, 8.5)


def led(modem: Modem) -> None:
    from gnuradio.uavfso.training.recording import HELD_OUT, fine_tune

    def capture(modem: Modem, snr_db: float, seed: int) -> object:
        samples = through(prbs(modem, 20), snr_db, seed, fading="none", front_end="led")
        return read_capture(Receiver(modem, SPS), [samples])

    def equalised_ber(modem: Modem, snr_db: float) -> float:
        equaliser = LinearEqualiser(capture(modem, snr_db, 4).split(HELD_OUT)[0].groups)
        test = capture(modem, snr_db, 1)
        return test.errors_with_equaliser(equaliser) / test.bits

    linear = crossing(
        "led: linear equaliser, Viterbi K = 7", partial(equalised_ber, load_modem("viterbi")), 14
    )
    crossing(
        "led: linear equaliser, the model's own code", partial(equalised_ber, modem), linear - 0.5
    )
    model, report = fine_tune(modem, capture(modem, round(linear) - 1, 4), nominal_knowledge())
    print(f"led: fine-tuned on a recording at {round(linear) - 1} dB: {report}")
    for label, receiver, start_db in (
        ("as shipped", modem, linear + 3),
        ("fine-tuned, no feedback", type(modem)(replace(model, record={}), "eager"), linear - 1),
        ("fine-tuned", type(modem)(model, "eager"), linear - 2.5),
    ):
        ber_at = partial(link_ber, receiver, prbs(modem, 20), fading="none", front_end="led")
        crossing(f"led: {modem.name}, {label}", ber_at, start_db)


if __name__ == "__main__":
    name, *parts = sys.argv[1:] or ["csi"]
    for part in (sync, fades, led):
        if part.__name__ in parts or not parts:
            part(load_modem(name))
