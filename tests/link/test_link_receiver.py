import numpy as np
import pytest
from gnuradio.uavfso.link import transmitter as transmitter_module
from gnuradio.uavfso.link.frame import FRAME_CHIPS
from gnuradio.uavfso.link.receiver import Packet, PrbsCount, Receiver, Segment
from gnuradio.uavfso.link.status import Status
from gnuradio.uavfso.link.transmitter import Transmitter
from gnuradio.uavfso.physics.channel import Channel
from hypothesis import given, settings
from hypothesis import strategies as st
from impairments import add_noise, everything, resample, stream_of
from scipy.special import erfc

DATA = np.random.default_rng(0).bytes(1 << 20)


def only(kind, events):
    return [event for event in events if isinstance(event, kind)]


def prbs(modem, groups, sps=4, **options):
    transmitter = Transmitter(modem, sps, content="prbs", seed=0, **options)
    pieces = [piece for _ in range(groups - 1) for piece in transmitter.group()]
    return np.concatenate([*pieces, *transmitter.finish()])


def ber(events):
    counts = only(PrbsCount, events)
    return sum(count.errors for count in counts) / sum(count.bits for count in counts)


@settings(derandomize=True, deadline=None, max_examples=15)
@given(
    st.floats(2, 16),
    st.floats(-30, 30),
    st.sampled_from([-200, 200]),
    st.integers(0, 3000),
    st.booleans(),
)
def test_a_file_survives_every_impairment_at_once(sps, gain_db, ppm, size, smooth):
    pulse = "smooth" if smooth else "rectangular"
    sent = Transmitter("conv9", sps, interleaver_ms=20, pulse=pulse, seed=0).transmit(DATA[:size])
    received = everything(sent, sps, 10 ** (gain_db / 20), ppm, seed=size)
    assert stream_of(Receiver("conv9", sps).receive(received)) == DATA[:size]


@pytest.mark.parametrize(("size", "sps"), [(0, 2.01), (1, 15.9), (11628, 4.3), (11629, 2.5)])
def test_the_default_model_survives_them_too(size, sps):
    sent = Transmitter(sps=sps, seed=0).transmit(DATA[:size])
    assert stream_of(Receiver(sps=sps).receive(everything(sent, sps, 1e-3, 200))) == DATA[:size]


@pytest.mark.parametrize(
    ("modem", "outer_code"),
    [
        (name, False)
        for name in ("ook", "ppm", "qam16", "hamming", "ldpc", "viterbi", "default", "paper")
    ]
    + [("ook", True), ("csi", True)],
)
def test_carries_other_modems_and_an_outer_code(modem, outer_code):
    sent = Transmitter(modem, interleaver_ms=20, outer_code=outer_code).transmit(DATA[:2500])
    noisy = add_noise(sent, 11 if outer_code else 28, 4, np.random.default_rng(0))
    assert stream_of(Receiver(modem).receive(noisy)) == DATA[:2500]


def test_uncoded_ber_is_within_half_a_decibel_of_theory():
    noisy = add_noise(prbs("ook", 3), 12.8, 4, np.random.default_rng(1))
    theory = [erfc(np.sqrt(10 ** (snr_db / 10) / 4)) / 2 for snr_db in (13, 12.3)]
    assert theory[0] < ber(Receiver("ook").receive(noisy)) < theory[1]


@pytest.mark.parametrize("offset", [0, 0.0137, -0.1])
def test_subcarrier_with_carrier_offset_phase_noise_and_leakage(offset):
    rng = np.random.default_rng(2)
    sent = Transmitter("conv9", 4.4, interleaver_ms=30, subcarrier=True).transmit(DATA[:4000])
    assert abs(sent.mean()) < 0.01 and np.abs(sent).max() <= 1
    phase = 2 * np.pi * offset * np.arange(len(sent)) + rng.normal(0, 3e-3, len(sent)).cumsum()
    received = add_noise((sent * np.exp(1j * phase) + 0.3).astype(np.complex64), 12, 4.4, rng)
    assert stream_of(Receiver("conv9", 4.4, subcarrier=True).receive(received)) == DATA[:4000]


@pytest.mark.parametrize("subcarrier", [False, True])
def test_events_do_not_depend_on_how_samples_are_cut(subcarrier):
    rng = np.random.default_rng(3)
    sent = prbs("conv9", 10, 2.7, interleaver_ms=30, subcarrier=subcarrier)
    noisy = Channel(snr_db=9, sample_rate=2.7e6, samples_per_chip=2.7, seed=1)(sent)
    receiver = Receiver("conv9", 2.7, subcarrier=subcarrier)
    pieces = np.split(noisy, np.sort(rng.integers(0, len(noisy), 300)))
    events = [event for piece in pieces for event in receiver.feed(piece)] + receiver.flush()
    assert events == Receiver("conv9", 2.7, subcarrier=subcarrier).receive(noisy)
    assert ber(events) > 0


@pytest.mark.parametrize("start_ms", [0, 43, 197, 393])
@pytest.mark.parametrize("filler", [None, 0, np.nan])
def test_a_10_ms_blackout_loses_no_packet(start_ms, filler):
    packets = [DATA[start : start + 1000] for start in range(0, 22000, 1000)]
    transmitter = Transmitter("conv9", 2, content="packets", seed=0)
    for packet in packets:
        transmitter.write(packet)
    light = np.concatenate(list(transmitter.finish()))
    dark = slice(2000 * start_ms, 2000 * (start_ms + 10))
    light[dark] = 0
    samples = Channel(snr_db=25, sample_rate=2e6, samples_per_chip=2, seed=start_ms)(light)
    if filler is not None:
        samples[dark] = filler
    assert [p.data for p in only(Packet, Receiver("conv9", 2).receive(samples))] == packets


def test_a_long_fade_meets_no_pattern_in_the_interleavers():
    light = prbs("conv9", 1, 2)
    light[20_000:100_000] = 0  # a fifth of the group
    assert ber(Receiver("conv9", 2).receive(add_noise(light, 25, 2, np.random.default_rng(0)))) == 0


def test_locks_after_a_late_start_and_after_seconds_of_darkness():
    light = prbs("conv9", 30, 2, sample_rate=2e5)  # 2 frames a group, 0.18 s
    light[400_000:900_000] = 0
    samples = add_noise(resample(light, 150), 15, 2, np.random.default_rng(4))[100_000:]
    events = Receiver("conv9", 2).receive(samples)
    clean = [count.group for count in only(PrbsCount, events) if count.errors == 0]
    assert set(clean) >= {*range(3, 11), *range(26, 30)}
    locks = [status.locked for status in only(Status, events)]
    assert [now for before, now in zip([0, *locks], locks, strict=False) if now != before] == [
        True,
        False,
        True,
        False,
    ]


@pytest.mark.parametrize("dropped", [3, 363, 20000])
def test_dropped_samples_cost_no_data(dropped):
    samples = Transmitter("conv9").transmit(DATA[:20000])
    samples = np.delete(samples, np.s_[300_000 : 300_000 + dropped])
    noisy = add_noise(samples, 20, 4, np.random.default_rng(5))
    assert stream_of(Receiver("conv9").receive(noisy)) == DATA[:20000]


def test_damaged_data_is_never_delivered():
    sent = Transmitter("conv9", 2, interleaver_ms=20, seed=0).transmit(DATA[:60000])
    noisy = Channel(snr_db=9, sample_rate=2e6, samples_per_chip=2, seed=6)(sent)
    segments = only(Segment, Receiver("conv9", 2).receive(noisy))
    assert 5 < len(segments) < 55
    assert all(s.data == DATA[s.offset : s.offset + len(s.data)] for s in segments)


@pytest.mark.filterwarnings("error")
def test_noise_and_nonsense_deliver_nothing():
    rng = np.random.default_rng(7)
    samples = np.concatenate(
        [
            rng.standard_normal(1_000_000, np.float32),
            np.frombuffer(rng.bytes(400_000), np.float32),
            np.full(100_000, 3, np.float32),
            np.float32(np.arange(100_000) // 2 % 2),
        ]
    )
    assert Receiver("conv9", 2).receive(samples) == []


def test_status_matches_the_channel():
    light = resample(prbs("conv9", 2), -120)
    gains = np.empty_like(light)
    samples = Channel(snr_db=15, sample_rate=4e6, samples_per_chip=4, seed=8)(light, gains=gains)
    status = only(Status, Receiver("conv9").receive(samples))[0]
    gains = gains[: 23 * FRAME_CHIPS * 4].astype(float)
    assert status.snr_db == pytest.approx(15 + 20 * np.log10(gains.mean()), abs=0.7)
    assert status.scintillation_index == pytest.approx(gains.var() / gains.mean() ** 2, rel=0.15)
    assert status.fade_depth_db == pytest.approx(10 * np.log10(gains.mean() / gains.min()), abs=5)
    assert status.clock_offset_ppm == pytest.approx(120, abs=5)
    assert status.locked and status.frame_loss < 0.3


def test_a_wrong_model_or_version_is_named(monkeypatch):
    receiver = Receiver("conv9")
    events = receiver.receive(Transmitter("viterbi", interleaver_ms=0).transmit(b"x"))
    assert not only(Segment, events) and "transmitter uses viterbi" in receiver.problem
    monkeypatch.setattr(transmitter_module, "VERSION", 2)
    receiver = Receiver("conv9")
    assert receiver.receive(Transmitter("conv9", interleaver_ms=0).transmit(b"x")) == []
    assert "version 2" in receiver.problem
