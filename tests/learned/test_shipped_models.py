import dataclasses
import functools
import math

import numpy as np
import pytest
from gnuradio.uavfso.modems import Knowledge, load_modem
from gnuradio.uavfso.modems.learned import load_model, model_names
from gnuradio.uavfso.modems.learned.controller import Controller
from gnuradio.uavfso.modems.learned.storage import read_model
from gnuradio.uavfso.physics.channel import Channel
from gnuradio.uavfso.physics.scenario import load_scenario
from gnuradio.uavfso.training import load_recipe
from gnuradio.uavfso.training.recipe import parse_recipe
from hypothesis import given, settings
from hypothesis import strategies as st

PAPER = load_scenario("paper")
BLIND = Knowledge(PAPER, PAPER.nominal)
model = functools.cache(load_modem)


def random_bits(modem, count, seed=0):
    shape = (math.ceil(count / modem.block_bits), modem.block_bits)
    return np.random.default_rng(seed).integers(0, 2, shape, np.uint8)


def send(name, snr_db, count, scenario="paper", fading="iid", **told):
    modem, channel = model(name), Channel(scenario, None, snr_db, fading, seed=77)
    told = {"noise_sigma": channel.noise_sigma, "encoder_layers": (), **told}
    knowledge = Knowledge(channel.scenario, channel.environment, fading=fading, **told)
    bits = random_bits(modem, count)
    chips = modem.encode(bits, knowledge)
    received, gains = np.empty_like(chips), np.empty_like(chips)
    channel(chips, out=received, gains=gains)
    return bits, modem.decode(received, knowledge, gains if modem.needs_gains else None)


def ber(*args, **options):
    bits, llrs = send(*args, **options)
    return ((llrs > 0) != bits).mean()


@pytest.mark.parametrize("name", model_names())
@pytest.mark.parametrize("noise_sigma", [0.0, None])
def test_a_clean_channel_returns_the_bits_within_the_power_limit(name, noise_sigma):
    modem = model(name)
    knowledge = dataclasses.replace(BLIND, noise_sigma=noise_sigma, mean_gain=1e-4)
    bits = random_bits(modem, 2048)
    bits[0], bits[1] = 0, 1
    chips = modem.encode(bits, knowledge)
    assert chips.min() >= 0 and chips.max() <= 1
    assert 0.4 < chips.mean() < 0.52
    llrs = modem.decode(1e-4 * chips, knowledge, np.full_like(chips, 1e-4))
    assert np.array_equal(llrs > 0, bits)


@pytest.mark.parametrize("name", model_names())
def test_a_shipped_model_was_made_by_its_recipe(name):
    record = read_model(name).record
    assert parse_recipe(record["recipe"]) == load_recipe(name)
    assert record["autoencoder_seconds"] > 0


@pytest.mark.parametrize(("name", "snr_db"), [("default", 12.0), ("csi", 8.0)])
@pytest.mark.parametrize("told", [{}, {"noise_sigma": None}])
def test_ber_is_under_1e_3_where_viterbi_k7_reaches_it(name, snr_db, told):
    assert ber(name, snr_db, 120_000, **told) < 1e-3


@pytest.mark.parametrize(("name", "snr_db"), [("default", 9.0), ("csi", 5.0)])
def test_llrs_predict_the_error_rate(name, snr_db):
    bits, llrs = send(name, snr_db, 60_000)
    errors = ((llrs > 0) != bits).sum()
    assert errors > 500
    assert errors == pytest.approx((1 / (1 + np.exp(np.abs(llrs)))).sum(), rel=0.25)


def test_the_network_equalises_a_slow_emitter_and_its_layers_help():
    link = (10, 100_000, "led", "none")
    full, bare = ber("default", *link), ber("default", *link, decoder_layers=())
    assert full < bare / 1.5
    assert bare < ber("conv9", *link) / 10


def test_with_fades_behind_a_slow_emitter_the_layers_are_worth_most_of_a_decibel():
    full = ber("csi", 11.0, 150_000, "led")
    bare = ber("csi", 11.8, 150_000, "led", decoder_layers=())
    assert 1e-3 < full < bare < 0.03


@pytest.mark.parametrize("name", ["paper", "paper-noenv"])
def test_the_chosen_mask_stays_close_to_full_depth_in_a_slow_fade(name):
    modem, rng = model(name), np.random.default_rng(0)
    bits = random_bits(modem, 30_000)
    # One gain a block, from the depths that make all the errors at 30 dB.
    gains = rng.uniform(0, 0.3, (len(bits), 1)) ** 1.5
    sigma = Channel(PAPER, None, 30).noise_sigma
    noise = rng.normal(0, sigma, (len(bits), modem.block_chips))

    def errors(encoder, decoder):
        told = Knowledge(PAPER, PAPER.nominal, sigma, 1.0, "block", encoder, decoder)
        llrs = modem.decode((gains * modem.encode(bits, told) + noise).astype(np.float32), told)
        return ((llrs > 0) != bits).sum()

    assert 100 < errors(*Controller(name).choose(None, 30)) < 1.25 * errors(None, None)


@pytest.mark.parametrize("name", ["default", "csi"])
def test_every_encoder_mask_sends_the_codes_own_chips(name):
    modem = model(name)
    bits = random_bits(modem, 8192)
    for mask in (None, (0,), (1,)):
        chips = modem.encode(bits, dataclasses.replace(BLIND, encoder_layers=mask))
        assert np.array_equal(chips, modem.code.encode(bits))


@pytest.mark.parametrize("noise_sigma", [0.1, None])
def test_a_gain_of_zero_is_an_erasure(noise_sigma):
    modem, knowledge = model("csi"), dataclasses.replace(BLIND, noise_sigma=noise_sigma)
    bits = random_bits(modem, 512)
    chips = modem.encode(bits, knowledge)
    gains = np.ones_like(chips)
    chips[:, 50:120], gains[:, 50:120], gains[0] = 7, 0, 0
    assert not modem.demap(chips, knowledge, gains)[gains == 0].any()
    assert np.array_equal(modem.decode(chips, knowledge, gains)[1:] > 0, bits[1:])


@pytest.mark.parametrize("name", ["default", "csi", "paper"])
@pytest.mark.parametrize("bad", [np.nan, np.inf, -3e38])
def test_a_bad_sample_spoils_only_its_own_block(name, bad):
    modem = model(name)
    chips = modem.encode(random_bits(modem, 3 * modem.block_bits), BLIND)
    gains = np.ones_like(chips)
    clean = modem.decode(chips, BLIND, gains)
    chips[1, 5] = bad
    llrs = modem.decode(chips, BLIND, gains)
    assert np.array_equal(llrs[::2], clean[::2])
    assert np.abs(llrs[1]).max() < 1e-3


@settings(max_examples=10, deadline=None, derandomize=True)
@given(st.integers(0, 70), st.floats(-8, 8))
def test_llrs_depend_on_neither_the_cut_nor_the_scale(cut, decades):
    modem, rng = model("default"), np.random.default_rng(0)
    chips = (rng.integers(0, 2, (70, 256)) + rng.normal(0, 0.4, (70, 256))).astype(np.float32)
    whole = modem.demap(chips, BLIND)
    parts = [modem.demap(part, BLIND) for part in np.split(chips, [cut])]
    assert np.array_equal(np.concatenate(parts), whole)
    assert np.allclose(modem.demap(chips * 10.0**decades, BLIND), whole, atol=0.01)


def test_misuse_is_named():
    chips = np.zeros((1, 256), np.float32)
    with pytest.raises(ValueError, match="needs a gain"):
        model("csi").decode(chips, BLIND)
    with pytest.raises(ValueError, match="decoder_layers"):
        model("default").decode(chips, dataclasses.replace(BLIND, decoder_layers=(3,)))
    with pytest.raises(ValueError, match="shape"):
        model("default").decode(chips[:, :200], BLIND)
    with pytest.raises(ValueError, match="neither a file nor"):
        load_model("defualt")
