import numpy as np
import pytest
from flowgraphs import run
from gnuradio import blocks, gr, uavfso
from gnuradio.uavfso import _kernels
from hypothesis import given, settings
from hypothesis import strategies as st
from reference import REFERENCE, assert_binomial
from scipy import special, stats

CASES = REFERENCE["malaga"]


@pytest.fixture(params=_kernels.simd_targets())
def simd_target(request):
    _kernels.use_simd_target(request.param)
    yield request.param
    _kernels.use_simd_target("")


def by_definition(rng, count, alpha, beta, coherent, scattered):
    scatter = rng.normal(0, np.sqrt(scattered / 2), (2, count))
    line_of_sight = np.sqrt(rng.gamma(beta, 1 / beta, count) * coherent)
    return rng.gamma(alpha, 1 / alpha, count) * (
        (line_of_sight + scatter[0]) ** 2 + scatter[1] ** 2
    )


def test_generator_gives_the_published_threefry_vector(simd_target):
    assert _kernels.first_words(0)[::16] == [0x531C7E4F, 0x39491EE5, 0x2C855A92, 0x3D6ABF9A]


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_closed_forms(case):
    malaga = _kernels.Malaga(*case["parameters"].values())
    expected = case["gamma"], case["omega_prime"], case["mean"]
    assert (malaga.scattered, malaga.coherent, malaga.mean()) == pytest.approx(expected, rel=1e-9)
    scenario = {"turbulence": case["parameters"], "factors": {"pointing": False, "arrival": False}}
    theory, mean = uavfso.gain_distribution(scenario), case["mean"]
    for point in case["cdf"]:
        assert theory.cdf(point["h_a"] / mean) == pytest.approx(point["probability"], rel=1e-6)
        assert theory.pdf(point["h_a"] / mean) / mean == pytest.approx(point["pdf"], rel=1e-6)
    assert theory.moment(2) * mean**2 == pytest.approx(case["second_moment"], rel=1e-6)
    index = uavfso.link_budget(scenario).scintillation_index
    assert index == pytest.approx(case["scintillation_index"], rel=1e-9)


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_samples_match_every_cdf_point_on_every_target(case, simd_target):
    sampler = _kernels.MalagaSampler(_kernels.Malaga(*case["parameters"].values()), False, 7)
    gains, rounds = np.empty(1 << 17, np.float32), 800
    below = np.zeros(len(case["cdf"]), int)
    for _ in range(rounds):
        sampler.fill(gains)
        below += [np.count_nonzero(gains < point["h_a"]) for point in case["cdf"]]
    for count, point in zip(below, case["cdf"], strict=True):
        assert_binomial(count, rounds * gains.size, point["probability"])


@settings(max_examples=25)
@given(
    alpha=st.floats(-0.7, 6).map(lambda exponent: 10**exponent),
    beta=st.floats(-0.7, 6).map(lambda exponent: 10**exponent),
    rho=st.sampled_from([0, 0.3, 0.99, 1 - 1e-7, 1]),
    omega=st.sampled_from([0, 0.5, 20]),
)
def test_any_parameters_follow_the_definition(alpha, beta, rho, omega):
    gains = uavfso.malaga_gains(40_000, False, 1, alpha=alpha, beta=beta, rho=rho, omega=omega)
    coherent, scattered = omega + 0.2158 * rho, 0.2158 * (1 - rho)
    direct = by_definition(np.random.default_rng(2), 40_000, alpha, beta, coherent, scattered)
    assert stats.ks_2samp(gains, direct).pvalue > 1e-4


def test_k_distribution():
    alpha, h = 2.7, np.array([1e-3, 0.1, 1, 8])
    survival = 2 * (alpha * h) ** (alpha / 2) * special.kv(alpha, 2 * np.sqrt(alpha * h))
    distribution = _kernels.Malaga(alpha, 3, 0.5, 0, 0, 0).distribution()
    assert distribution.cdf(h) == pytest.approx(1 - survival / special.gamma(alpha), rel=1e-6)


def test_table_reaches_both_tails():
    z = np.linspace(-6, 6, 49)
    table = _kernels.QuantileTable(_kernels.Distribution.gamma(2.5))
    assert table.at_normal(z) == pytest.approx(
        stats.gamma(2.5, scale=0.4).isf(stats.norm.sf(z)), 1e-4
    )


def test_noise_is_white_and_gaussian(simd_target):
    noise = np.empty(1 << 24, np.float32)
    _kernels.Noise(3).fill(noise)
    for level in (-4.5, -3, -1, 0, 2, 4.5):
        assert_binomial(np.count_nonzero(noise < level), noise.size, stats.norm.cdf(level))
    for lag in (1, 16, 32, 64):
        assert abs(np.corrcoef(noise[: 1 << 20] ** 2, noise[lag:][: 1 << 20] ** 2)[0, 1]) < 5e-3


def streamed(source, count, chunk):
    graph, sink = gr.top_block(), blocks.vector_sink_f()
    source.set_max_noutput_items(chunk)
    graph.connect(source, blocks.head(4, count), sink)
    run(graph)
    return np.array(sink.data(), np.float32)


@pytest.mark.parametrize("chunk", [7, 1000, 100_000])
def test_block_gives_the_array_at_any_chunk_size(chunk):
    gains = streamed(uavfso.malaga_source(seed=0), 20_011, chunk)
    assert np.array_equal(gains, uavfso.malaga_gains(20_011, seed=0))


def test_no_seed_means_a_fresh_one():
    first, second = (streamed(uavfso.malaga_source(), 100, 100) for _ in range(2))
    assert not np.array_equal(first, second)


def test_parameters_can_change():
    source = uavfso.malaga_source(normalize=False, seed=1)
    source.set_parameters(1e4, 1e4, 0, 1, 3, 0)
    assert streamed(source, 1000, 1000) == pytest.approx(3, rel=0.1)


@pytest.mark.parametrize(
    "name, value", [("alpha", 0), ("beta", -1), ("rho", 1.5), ("b0", np.nan), ("seed", -1)]
)
def test_bad_arguments_are_named(name, value):
    with pytest.raises(ValueError, match=name):
        uavfso.malaga_source(**{name: value})
