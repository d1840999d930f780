import json
import math

import numpy as np
import pytest
from gnuradio import uavfso
from gnuradio.uavfso.cli import main
from gnuradio.uavfso.physics import atmosphere
from gnuradio.uavfso.physics.summary import mean_fade_length
from reference import REFERENCE, assert_binomial
from scipy import integrate, stats

LINKS = REFERENCE["links"]
ONLY_POINTING = {"turbulence": False, "arrival": False}


def gains_of(scenario, environment, count, fading="iid", **options):
    return uavfso.Channel(scenario, environment, fading=fading, seed=5, **options).draw(count)[0]


@pytest.mark.parametrize("link", LINKS.values(), ids=LINKS)
def test_reference_links(link):
    scenario = "paper" if link["turbulence"]["mode"] == "fixed" else "uav"
    budget = uavfso.link_budget(scenario, link["environment"])
    theory = uavfso.gain_distribution(scenario, link["environment"])
    assert budget.scenario.optics.as_dict() == link["geometry"]
    beam = budget.pointing.beam
    ours = {
        "rytov_variance_plane_wave": budget.rytov_variance,
        "kim_q": atmosphere.kim_exponent(budget.environment.visibility_m),
        "h_l_kim": math.exp(budget.log_gains["attenuation"]),
        "coherence_length_m": budget.coherence_length_m,
        "w_z_m": beam.radius_m,
        "A0": beam.centred_gain,
        "w_zeq_m": beam.equivalent_radius_m,
        "g": beam.equivalent_radius_m / (2 * budget.environment.sigma_s_m),
        "aoa_outage_probability": budget.blocked_probability,
        "mean_h_unit_mean_turbulence": budget.mean_gain,
        "second_moment_h_unit_mean_turbulence": theory.moment(2) * budget.mean_gain**2,
    }
    assert ours == pytest.approx({key: link[key] for key in ours}, rel=1e-6, abs=0)
    shapes = link["turbulence"]["parameters"]
    assert budget.turbulence.alpha == pytest.approx(shapes["alpha"], rel=1e-6)
    assert budget.turbulence.beta == pytest.approx(shapes["beta"], rel=1e-6)

    gains = gains_of(scenario, link["environment"], 4_000_000, normalize=False).astype(float)
    for power, key in enumerate(["mean_h", "second_moment_h"], 1):
        error = (gains**power).mean() - link[f"{key}_unit_mean_turbulence"]
        assert abs(error) < 4.5 * stats.sem(gains**power)
    assert_binomial(np.count_nonzero(gains == 0), gains.size, link["aoa_outage_probability"])


def test_ook_theory():
    points = REFERENCE["ook_perfect_csi"]["points"]
    theory = uavfso.gain_distribution({"factors": {"pointing": False, "arrival": False}})
    ours = theory.ook_ber([point["snr_db"] for point in points])
    assert ours == pytest.approx([point["ber"] for point in points], rel=1e-6)


@pytest.mark.parametrize("width", [0.02, 0.5, 2, 3, 6])
def test_narrow_beam_is_the_aperture_integral(width):
    waist, bias, sigma = 0.1 * width, 0.06, 0.04
    scenario = {
        "optics": {"beam_waist_m": waist},
        "jitter": {"pointing_bias_m": [bias, 0]},
        "factors": ONLY_POINTING | {"attenuation": False},
    }
    environment = {"distance_m": 0.01, "sigma_s_m": sigma}
    # Averaged over the jitter, the beam is a wider Gaussian.
    variance = waist**2 / 4 + sigma**2
    exact = stats.ncx2.cdf(0.1**2 / variance, 2, bias**2 / variance)
    assert uavfso.link_budget(scenario, environment).mean_gain == pytest.approx(exact, rel=1e-4)
    gains = gains_of(scenario, environment, 1_000_000, normalize=False).astype(float)
    assert abs(gains.mean() - exact) < 4.5 * stats.sem(gains)


def test_biased_arrival_is_rician():
    budget = uavfso.link_budget({"jitter": {"arrival_bias_rad": [0.003, -0.004]}})
    exact = stats.ncx2.sf((0.02 / 0.0035) ** 2, 2, (0.005 / 0.0035) ** 2)
    assert budget.blocked_probability == pytest.approx(exact, rel=1e-6)


LOPSIDED = {
    "base": "uav",
    "jitter": {
        "pointing_bias_m": [0.1, -0.2],
        "pointing_axes": [2, 0.5],
        "arrival_bias_rad": [0.004, 0.008],
        "arrival_axes": [1.5, 0.7],
    },
}


def test_unequal_axes_against_direct_sampling():
    budget, rng, count = uavfso.link_budget(LOPSIDED), np.random.default_rng(0), 2_000_000
    angle = np.hypot(rng.normal(0.004, 0.00525, count), rng.normal(0.008, 0.00245, count))
    assert_binomial(np.count_nonzero(angle > 0.015), count, budget.blocked_probability)
    radius = np.hypot(rng.normal(0.1, 0.3, count), rng.normal(-0.2, 0.075, count))
    share = np.exp(-2 * (radius / budget.pointing.beam.equivalent_radius_m) ** 2)
    assert share.mean() == pytest.approx(math.exp(budget.log_gains["pointing"]), rel=2e-3)


@pytest.mark.parametrize(
    "scenario",
    [
        "paper",
        LOPSIDED,
        LOPSIDED | {"factors": ONLY_POINTING},
        {"turbulence": {"model": "lognormal", "scintillation_index": 0.3}},
        {"turbulence": {"model": "gamma-gamma", "alpha": 2.1, "beta": 0.9}},
        {"base": "uav", "nominal": {"distance_m": 100, "sigma_s_m": 0.02}},
    ],
)
def test_every_mode_has_the_theoretical_marginal(scenario):
    theory, count = uavfso.gain_distribution(scenario), 400_000
    # Samples a second apart are independent, and so are the last of each restart.
    draws = [
        gains_of(scenario, None, count),
        gains_of(scenario, None, 3 * count, "block", block_length=3)[::3],
        gains_of(scenario, None, count, "correlated", sample_rate=1),
        gains_of(scenario, None, 40 * count, "correlated", sample_rate=1e5, restart_every=40)[
            38::40
        ],
    ]
    for probability in (1e-3, 0.1, 0.5, 0.9):
        level = max(theory.quantile(probability), 1e-30)
        assert theory.cdf(level) == pytest.approx(max(probability, theory.blocked), rel=0.01)
        for gains in draws:
            assert_binomial(np.count_nonzero(gains <= level), count, theory.cdf(level))
    h = np.linspace(0.3, 0.9, 2001)
    area = integrate.simpson(theory.pdf(h), x=h)
    assert area == pytest.approx(theory.cdf(0.9) - theory.cdf(0.3), rel=1e-3)


def test_angular_pointing_jitter_scales_with_distance():
    angular = {"base": "uav", "jitter": {"pointing_sigma_rad": 5e-5}}
    for distance in (1000, 4000):
        linear = uavfso.link_budget("uav", {"distance_m": distance, "sigma_s_m": 5e-5 * distance})
        assert uavfso.link_budget(angular, {"distance_m": distance}).mean_gain == pytest.approx(
            linear.mean_gain
        )


def test_slant_path():
    def slant(direction):
        return {"base": "uav", "slant": {"direction": direction, "drone_altitude_m": 2000}}

    up, down = uavfso.link_budget(slant("uplink")), uavfso.link_budget(slant("downlink"))
    assert up.rytov_variance == pytest.approx(down.rytov_variance)
    assert up.coherence_length_m < down.coherence_length_m / 3

    def weighted(x):
        profile = 2.7e-16 * math.exp(-2000 * x / 1500) + 1.7e-14 * math.exp(-20 * x)
        return profile * (x * (1 - x)) ** (5 / 6)

    k = 2 * math.pi / 1550e-9
    spherical = 2.25 * k ** (7 / 6) * 3000 ** (11 / 6) * integrate.quad(weighted, 0, 1, epsabs=0)[0]
    assert up.rytov_variance * 0.5 / 1.23 == pytest.approx(spherical, rel=0.01)


def test_each_factor_switches_off():
    off = dict.fromkeys(["attenuation", "turbulence", "pointing", "arrival"], False)
    for fading in ("iid", "correlated"):
        gains = gains_of({"base": "uav", "factors": off}, None, 1000, fading, normalize=False)
        assert np.all(gains == 1)


@pytest.mark.parametrize("scenario", ["paper", "uav"])
@pytest.mark.parametrize(
    "environment",
    [
        {"visibility_m": 20},
        {"distance_m": 10},
        {"distance_m": 1e5},
        {"distance_m": 1e5, "visibility_m": 50},
        {"cn2": 0, "sigma_s_m": 0, "sigma_a_rad": 0},
        {"sigma_a_rad": 0.1},
    ],
)
def test_extreme_links(scenario, environment, capsys):
    for fading in ("iid", "correlated"):
        gains = gains_of(scenario, environment, 500_000, fading, sample_rate=1).astype(float)
        assert abs(gains.mean() - 1) < 4.5 * stats.sem(gains) + 1e-5
        channel = uavfso.Channel(scenario, environment, fading=fading)
        assert np.isfinite(channel(np.ones(1000))).all()
    flags = [f"--{name}={value}" for name, value in environment.items()]
    assert main(["budget", "--json", "--scenario", scenario, *flags]) == 0
    summary = json.loads(capsys.readouterr().out, parse_constant=pytest.fail)
    assert 0 <= summary["outage_probability"] <= 1
    if summary["visibility_m"] < 500:
        fog_db = 16.98 * summary["distance_m"] / summary["visibility_m"]
        assert summary["attenuation_db"] == pytest.approx(fog_db, rel=1e-3)


def test_mean_fade_length_follows_rice():
    index, coherence_s, level = 0.01, 0.01, 0.85
    scenario = {
        "turbulence": {
            "model": "lognormal",
            "scintillation_index": index,
            "coherence_s": coherence_s,
        },
        "factors": {"pointing": False, "arrival": False},
    }
    variance = math.log1p(index)
    z = (math.log(level) + variance / 2) / math.sqrt(variance)
    crossings_per_s = math.exp(-(z**2) / 2) / (2 * math.pi * coherence_s / 2.146)
    expected = stats.norm.cdf(z) / crossings_per_s
    assert mean_fade_length(scenario, None, level) == pytest.approx(expected, rel=0.1)


def test_budget_table_and_plot(tmp_path, capsys):
    assert main(["budget"]) == 0
    assert "21.37 dB" in capsys.readouterr().out
    plot = tmp_path / "budget.png"
    assert (
        main(["budget", "--sweep", "visibility_m=2000:9000:3", "--plot", str(plot), "--json"]) == 0
    )
    snrs = [point["snr_db"] for point in json.loads(capsys.readouterr().out)]
    assert snrs == sorted(snrs) and len(snrs) == 3
    assert plot.read_bytes().startswith(b"\x89PNG")
