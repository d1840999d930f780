import math

import numpy as np
import pytest
from gnuradio import uavfso
from gnuradio.uavfso.physics.channel import FADING_MODES
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import fft, signal


def only(factor, **tables):
    factors = {name: name == factor for name in ("turbulence", "pointing", "arrival")}
    return {"base": "uav", "factors": factors, **tables}


def coherence_time(gains, rate):
    centred = gains - gains.mean(dtype=float)
    covariance = fft.irfft(abs(fft.rfft(centred)) ** 2)[:2000]
    falling = covariance[: np.argmax(covariance < covariance[0] / math.e) + 1] / covariance[0]
    return np.interp(-1 / math.e, -falling, np.arange(falling.size)) / rate


@pytest.mark.parametrize(
    "scenario, environment",
    [
        (only("turbulence", base="paper"), None),
        (only("turbulence"), {"cn2": 5e-14, "distance_m": 5000}),
        (only("turbulence"), {"distance_m": 200}),
        (only("turbulence", turbulence={"model": "gamma-gamma", "alpha": 1, "beta": 1}), None),
        (only("turbulence", turbulence={"model": "lognormal", "scintillation_index": 1}), None),
        (only("pointing", base="paper"), None),
        (only("pointing"), {"sigma_s_m": 0.8}),
        (only("pointing", jitter={"pointing_bias_m": [0.4, 0], "pointing_axes": [1, 2]}), None),
        (only("pointing"), {"distance_m": 50, "sigma_s_m": 0.01}),
        (only("arrival"), {"sigma_a_rad": 0.006}),
        (only("arrival"), {"sigma_a_rad": 0.02}),
        (only("arrival", jitter={"arrival_bias_rad": [0.012, 0]}), None),
    ],
)
def test_each_factor_has_the_coherence_time_asked_for(scenario, environment):
    times = {"turbulence_coherence_s": 2e-3, "jitter_coherence_s": 3e-3}
    channel = uavfso.Channel(scenario, environment, sample_rate=8e3, seed=1, **times)
    expected = 2e-3 if scenario["factors"]["turbulence"] else 3e-3
    assert coherence_time(channel.draw(1 << 21)[0], 8e3) == pytest.approx(expected, rel=0.1)


@pytest.mark.parametrize("rate, coherence_s", [(1e6, 2e-3), (1e9, 2e-5)])
def test_coherence_time_at_high_sample_rates(rate, coherence_s):
    channel = uavfso.Channel(sample_rate=rate, turbulence_coherence_s=coherence_s, seed=2)
    per_coherence = round(rate * coherence_s)
    gains = [channel.draw(10 * per_coherence)[0][:: per_coherence // 20].copy() for _ in range(600)]
    measured = coherence_time(np.concatenate(gains), 20 / coherence_s)
    assert measured == pytest.approx(coherence_s, rel=0.1)


def test_turbulence_time_follows_crosswind():
    channel = uavfso.Channel({"turbulence": {"crosswind_m_s": 20}}, sample_rate=8e3, seed=3)
    expected = math.sqrt(1550e-9 * 3000) / 20
    assert coherence_time(channel.draw(1 << 20)[0], 8e3) == pytest.approx(expected, rel=0.1)


@pytest.mark.parametrize("scenario", ["paper", "uav"])
def test_fade_length_does_not_depend_on_the_step(scenario):
    def fade_length(steps):
        channel = uavfso.Channel(scenario, sample_rate=12.8e3, seed=4, steps_per_coherence=steps)
        faded = channel.draw(20_000_000)[0] < 0.3
        return faded.sum() / np.count_nonzero(faded[1:] > faded[:-1])

    assert fade_length(32) == pytest.approx(fade_length(64), rel=0.05)


def test_a_change_does_not_restart_the_fading():
    steady, changed = uavfso.Channel(seed=5), uavfso.Channel(seed=5)
    steady.draw(12_345), changed.draw(12_345)
    changed.update({"visibility_m": 3000})
    ratio = (
        uavfso.link_budget("paper", {"visibility_m": 3000}).mean_gain
        / uavfso.link_budget().mean_gain
    )
    assert changed.draw(50_000)[0] == pytest.approx(ratio * steady.draw(50_000)[0], rel=1e-4)
    assert changed.noise_sigma == steady.noise_sigma
    assert changed.snr_db == pytest.approx(steady.snr_db + 20 * math.log10(ratio))


@pytest.mark.parametrize("samples_per_chip", [1, 4, 16])
@pytest.mark.parametrize("snr_db", [7.0, None])
def test_snr_holds_after_the_matched_filter(samples_per_chip, snr_db):
    rate = 1e6 * samples_per_chip
    channel = uavfso.Channel(
        "paper", None, snr_db, "none", rate, seed=6, samples_per_chip=samples_per_chip
    )
    chips = channel(np.ones((200_000, samples_per_chip))).mean(1)
    measured = 10 * np.log10(chips.mean() ** 2 / (2 * chips.var()))
    assert measured == pytest.approx(
        snr_db or 10 * np.log10((0.05 * 3.31185e-3) ** 2 / 2e-10), abs=0.06
    )


def test_independent_gains_hold_for_a_chip_or_a_block():
    for fading, length in (("iid", 4), ("block", 400)):
        channel = uavfso.Channel(fading=fading, samples_per_chip=4, block_length=100, seed=0)
        changes = np.flatnonzero(np.diff(channel.draw(10 * length)[0])) + 1
        assert list(changes) == list(range(length, 10 * length, length))


@settings(max_examples=60)
@given(
    fading=st.sampled_from(FADING_MODES),
    scenario=st.sampled_from(["paper", "uav", "led"]),
    cuts=st.lists(st.integers(0, 6000), max_size=6),
    traced=st.booleans(),
    seed=st.integers(0, 2**64 - 1),
)
def test_one_seed_gives_one_stream_however_it_is_cut(fading, scenario, cuts, traced, seed):
    trace = uavfso.GainTrace(np.arange(1.0, 8), 3e3) if traced else None
    x = np.random.default_rng(0).random(6000, np.float32)

    def received(cuts):
        channel = uavfso.Channel(
            scenario, None, 10, fading, seed=seed, block_length=100, gain_trace=trace
        )
        return np.concatenate([channel(piece) for piece in np.split(x, sorted(cuts))])

    assert np.array_equal(received(cuts), received([]))


def test_complex_samples():
    x = np.exp(1j * np.arange(400_000)).astype(np.complex64)
    gains = np.empty(x.size, np.float32)
    noise = uavfso.Channel(snr_db=10, fading="iid", seed=7)(x, gains=gains) - gains * x
    assert np.cov(noise.real, noise.imag) == pytest.approx(0.05 * np.eye(2), abs=5e-4)
    assert gains.var() == pytest.approx(0.495, rel=0.03)


def test_trace_plays_at_its_own_rate_and_loops():
    trace = uavfso.GainTrace([0.002, 0.006, 0.004], 250e3)
    expected = np.interp(np.arange(13) / 4, range(4), [2, 6, 4, 2])
    for normalize, scale in ((True, 0.25), (False, 1e-3)):
        channel = uavfso.Channel(snr_db=math.inf, normalize=normalize, gain_trace=trace)
        assert channel(np.ones(13)) == pytest.approx(scale * expected)
    physical = uavfso.Channel(normalize=False, gain_trace=trace)
    assert physical.noise_sigma == pytest.approx(1e-5 / 0.05)


def through_front_end(x, snr_db=math.inf, **settings):
    return uavfso.Channel(
        snr_db=snr_db, fading="none", front_end=uavfso.FrontEnd(**settings), seed=8
    )(x)


def test_front_end_corners_are_3_db_down():
    x = 0.5 + 0.25 * signal.square(np.arange(200_000) * 2 * np.pi * 0.005)
    for settings_ in ({"bandwidth_hz": 5e3}, {"ac_coupling_hz": 5e3}):
        response = fft.rfft(through_front_end(x, **settings_))[1000] / fft.rfft(x)[1000]
        assert abs(response) == pytest.approx(0.5**0.5, rel=0.02)


def test_front_end_levels_and_noise():
    levels = through_front_end([-1, 0, 0.5, 1, 2], saturation=1, extinction_ratio_db=10)
    assert levels == pytest.approx([0.1, 0.1, 0.7, 1, 1])
    for level, variance in ((0, 3), (1, 6)):
        y = through_front_end(np.full(200_000, level), 10, shot_noise=3, background_noise=2)
        assert y.var() == pytest.approx(0.05 * variance, rel=0.02)


def test_a_nan_does_not_stay_in_the_front_end():
    y = through_front_end([0, np.nan, 1, 1], bandwidth_hz=1e5, ac_coupling_hz=1e3)
    assert list(np.isnan(y)) == [False, True, False, False]


def test_training_sees_the_same_front_end_and_its_gradient():
    torch = pytest.importorskip("torch")
    front_end = uavfso.FrontEnd(1e5, 1.0, 15.0, 2.0, 1.0, 1e4)
    x, noise = 0.1 + 0.8 * torch.rand(2, 2, 12, dtype=torch.float64, generator=torch.manual_seed(0))
    assert torch.autograd.gradcheck(
        lambda x: front_end.transmit(x, 0.7, noise, 0.1, 1e6), x.clone().requires_grad_()
    )

    chips = np.random.default_rng(0).integers(0, 2, 500).astype(np.float32)
    streaming, twin = (uavfso.Channel(snr_db=20, seed=9, front_end=front_end) for _ in range(2))
    gains, noise = map(torch.from_numpy, twin.draw(500))
    trained_on = front_end.transmit(torch.from_numpy(chips), gains, noise, twin.noise_sigma, 1e6)
    assert streaming(chips)[300:] == pytest.approx(trained_on.numpy()[300:], abs=1e-5)
