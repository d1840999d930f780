import numpy as np
import pytest
from gnuradio.uavfso.lab import ber_sweep
from gnuradio.uavfso.lab.intervals import Tally
from gnuradio.uavfso.physics.scenario import load_scenario
from gnuradio.uavfso.physics.theory import gain_distribution
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

PAPER = load_scenario("paper")
unit_counts = st.lists(st.integers(0, 256), min_size=1, max_size=50).map(np.array)


@settings(derandomize=True, deadline=None)
@given(unit_counts, st.sampled_from([1, 128]), st.booleans())
def test_an_interval_holds_its_estimate_and_has_width(counts, burst, hidden):
    rate, low, high = Tally.of(counts).estimate(256, burst, hidden)
    assert rate == pytest.approx(counts.mean() / 256)
    assert 0 <= low <= rate <= high <= 1 and low < high


@settings(derandomize=True, deadline=None)
@given(unit_counts, unit_counts)
def test_tallies_add_as_their_counts_join(first, second):
    assert Tally.of(first) + Tally.of(second) == Tally.of(np.concatenate([first, second]))


@pytest.mark.parametrize("errors", [0, 1, 7, 100])
def test_rare_single_errors_get_the_exact_binomial_interval(errors):
    counts = (np.arange(100_000) < errors).astype(int)
    _, low, high = Tally.of(counts).estimate(1, 1, False)
    exact = stats.binomtest(errors, 100_000).proportion_ci()
    assert (low, high) == pytest.approx((exact.low, exact.high), rel=0.01)


def assert_honest(points, truth, key="ber", prefix=""):
    rates, lows, highs = (
        np.array([point[name] for point in points])
        for name in (key, f"{prefix}ci_low", f"{prefix}ci_high")
    )
    assert np.count_nonzero((lows <= truth) & (truth <= highs)) >= 90
    assert np.mean(highs - lows) <= 2 * (2 * 1.96 * rates.std(ddof=1))


@pytest.mark.parametrize("limits", [{"max_bits": 300_000, "min_errors": 0}, {"min_errors": 30}])
@pytest.mark.parametrize(
    "fading, snr_db", [("none", 13), ("iid", 20), ("block", 20), ("correlated", 20)]
)
def test_intervals_cover_theory_and_are_no_wider_than_needed(fading, snr_db, limits):
    points = [
        ber_sweep("ook", snr_db, fading=fading, csi=True, seed=seed, workers=1, **limits)[0]
        for seed in range(100)
    ]
    assert_honest(points, points[0]["theory_ber"])


def test_intervals_allow_for_errors_that_bunch_in_codewords():
    def measure(seed, bits):
        return ber_sweep(
            "ldpc", 10, fading="iid", csi=True, seed=seed, min_errors=0, max_bits=bits, workers=1
        )[0]

    truth = measure(1000, 8e6)
    points = [measure(seed, 100_000) for seed in range(100)]
    assert_honest(points, truth["ber"])
    assert_honest(points, truth["bler"], "bler", "bler_")


def deep_sweep(snr_db, environment=None, **settings):
    settings = {"seed": 1, "min_errors": 1000, "max_bits": 1e8, "workers": 1, **settings}
    return ber_sweep(
        "ook",
        snr_db,
        environment=environment,
        fading="block",
        csi=True,
        importance_sampling=True,
        **settings,
    )[0]


def test_importance_sampling_agrees_with_quadrature_at_one_in_a_billion():
    steady = {"sigma_a_rad": 2e-3}
    point = deep_sweep(146, steady, outage_threshold_db=0)
    fading = gain_distribution(PAPER, PAPER.environment(steady))
    assert 5e-10 < fading.ook_ber(146) < 2e-9
    assert point["ber"] == pytest.approx(fading.ook_ber(146), rel=0.1)
    assert point["outage"] == pytest.approx(fading.outage_probability(146, 0), rel=0.15)


def test_importance_sampling_finds_the_outage_floor():
    beam_misses_the_lens = np.exp(-((20 / 3.5) ** 2) / 2)
    assert deep_sweep(np.inf)["ber"] == pytest.approx(beam_misses_the_lens / 2, rel=0.1)


def test_importance_sampled_intervals_are_honest():
    points = [deep_sweep(80, seed=seed, min_errors=30) for seed in range(100)]
    assert_honest(points, points[0]["theory_ber"])


def test_a_point_without_errors_is_an_upper_bound_from_its_units():
    iid, block = (
        ber_sweep("ook", np.inf, fading=fading, csi=True, seed=0, max_bits=2048 * 100)[0]
        for fading in ("iid", "block")
    )
    assert (iid["errors"], iid["ber"], iid["ci_low"], block["errors"]) == (0, 0, 0, 0)
    assert iid["ci_high"] == pytest.approx(-np.log(0.025) / 204_800)
    assert block["ci_high"] == pytest.approx(-np.log(0.025) / 100 / 2)
