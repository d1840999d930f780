import itertools
import subprocess
import sys

import numpy as np
import pytest
from gnuradio import blocks, fec, gr
from gnuradio.uavfso.lab import ber_sweep
from gnuradio.uavfso.modems import Knowledge, load_modem
from gnuradio.uavfso.modems.classical import CLASSICAL_MODEMS, OnOffModem
from gnuradio.uavfso.modems.classical.codes import Codebook, SoftHamming, label_bits
from gnuradio.uavfso.modems.classical.viterbi import POLYNOMIALS
from gnuradio.uavfso.physics.channel import Channel
from gnuradio.uavfso.physics.scenario import load_scenario
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import logsumexp, ndtr

PAPER = load_scenario("paper")
every_modem = pytest.mark.parametrize("name", CLASSICAL_MODEMS)


def knowledge(**known):
    return Knowledge(PAPER, PAPER.nominal, **known)


def transmit(name, blocks, snr_db, fading, seed=0):
    modem = load_modem(name)
    bits = np.random.default_rng(seed).integers(0, 2, (blocks, modem.block_bits), np.uint8)
    chips = modem.encode(bits, knowledge())
    channel = Channel(snr_db=snr_db, fading=fading, seed=seed, block_length=4 * modem.block_chips)
    gains = np.empty_like(chips)
    received = channel(chips, out=np.empty_like(chips), gains=gains)
    return modem, bits, received, gains, channel.noise_sigma


@every_modem
def test_chips_keep_within_the_power_of_ook(name):
    modem = load_modem(name)
    bits = np.random.default_rng(1).integers(0, 2, (400, modem.block_bits), np.uint8)
    chips = modem.encode(bits, knowledge())
    assert chips.shape == (400, modem.block_chips) and chips.dtype == np.float32
    assert chips.min() >= 0 and chips.max() <= 1 and chips.mean() < 0.51


@every_modem
@pytest.mark.parametrize("fading", ["none", "iid", "block"])
def test_without_noise_every_receiver_gets_every_bit(name, fading):
    modem, bits, received, gains, _ = transmit(name, 12, np.inf, fading)
    for sigma, told, known_gains in itertools.product((0.0, None), (fading, None), (gains, None)):
        if name == "qam16" and fading == "iid" and known_gains is None:
            continue  # its levels cannot be told apart under an unknown gain
        llrs = modem.decode(received, knowledge(noise_sigma=sigma, fading=told), known_gains)
        assert np.isfinite(llrs).all() and llrs.dtype == np.float32
        assert np.array_equal(llrs > 0, bits)


@every_modem
@pytest.mark.parametrize("sigma", [0.3, None])
@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf, 3e38])
def test_a_bad_sample_spoils_only_its_own_block(name, sigma, bad):
    modem, _, received, _, _ = transmit(name, 5, 8, "iid")
    clean = modem.decode(received, knowledge(noise_sigma=sigma))
    received[2, 7] = bad
    spoiled = modem.decode(received, knowledge(noise_sigma=sigma))
    assert np.isfinite(spoiled).all()
    np.testing.assert_array_equal(np.delete(spoiled, 2, axis=0), np.delete(clean, 2, axis=0))


@settings(derandomize=True, max_examples=30, deadline=None)
@given(st.sampled_from(sorted(CLASSICAL_MODEMS)), st.integers(0, 40), st.integers(0, 99))
def test_decisions_do_not_depend_on_how_blocks_are_batched(name, split, seed):
    modem, _, received, gains, sigma = transmit(name, 40, 6, "iid", seed)
    known = knowledge(noise_sigma=sigma)
    parts = [
        modem.decode(received[at], known, gains[at]) for at in (slice(split), slice(split, 40))
    ]
    np.testing.assert_array_equal(np.vstack(parts) > 0, modem.decode(received, known, gains) > 0)


@pytest.mark.parametrize("name", ["ook", "qam16", "ppm", "hamming"])
@pytest.mark.parametrize("with_gains", [False, True])
def test_llrs_predict_their_own_error_rate(name, with_gains):
    modem, bits, received, gains, sigma = transmit(name, 1500, 12, "iid")
    known = knowledge(noise_sigma=sigma, fading="iid")
    llrs = modem.decode(received, known, gains if with_gains else None)
    predicted = np.mean(1 / (1 + np.exp(np.abs(llrs, dtype=float))))
    assert predicted == pytest.approx(np.mean((llrs > 0) != bits), rel=0.05)


def test_the_marginal_llr_matches_an_average_over_drawn_gains():
    gains, _ = Channel(fading="iid", seed=3).draw(400_000)
    sigma, samples = 0.2, np.linspace(-0.4, 1.2, 9, dtype=np.float32)
    expected = logsumexp(
        gains * (samples[:, None] - gains / 2) / sigma**2, axis=1, b=1 / gains.size
    )
    llrs = load_modem("ook").demap(samples[None], knowledge(noise_sigma=sigma, fading="iid"))
    np.testing.assert_allclose(llrs[0], expected, atol=0.05)


@pytest.mark.parametrize("fading", ["iid", "block"])
@pytest.mark.parametrize("name", ["ook", "hamming", "qam16"])
def test_a_receiver_told_nothing_is_close_to_one_told_the_statistics(name, fading):
    modem, bits, received, _, sigma = transmit(name, 2000, 16, fading)
    told = modem.decode(received, knowledge(noise_sigma=sigma, fading=fading))
    blind = modem.decode(received * np.float32(1e-4), knowledge())
    assert np.mean((blind > 0) != bits) < 1.25 * np.mean((told > 0) != bits)


def test_estimating_a_slow_gain_costs_little():
    estimated, known = (
        ber_sweep("ook", 16, fading="block", csi=csi, seed=1, min_errors=0, max_bits=2e6)[0]["ber"]
        for csi in (False, True)
    )
    assert known < estimated < 1.05 * known


def test_qam16_matches_gray_pam_theory_without_fading():
    (point,) = ber_sweep("qam16", 14, fading="none", seed=1, min_errors=4000)
    # Levels 1/3 apart, each sent twice, in noise of variance 1 / (2 SNR).
    margin = np.sqrt(2) / 6 * np.sqrt(2 * 10**1.4)
    expected = (3 * ndtr(-margin) + 2 * ndtr(-3 * margin) - ndtr(-5 * margin)) / 4
    assert point["ber"] == pytest.approx(expected, rel=0.05)


def test_ldpc_is_regular_without_four_cycles_and_its_words_meet_every_check():
    code = load_modem("ldpc").code
    checks = code.parity_checks.astype(int)
    assert checks.shape == (100, 200)
    assert set(checks.sum(axis=0)) == {5} and set(checks.sum(axis=1)) == {10}
    assert np.triu(checks @ checks.T, 1).max() == 1
    assert not (code.encode(np.eye(100, dtype=np.uint8)) @ checks.T % 2).any()


def test_the_ldpc_kernel_matches_textbook_belief_propagation():
    modem, _, received, gains, sigma = transmit("ldpc", 20, 11, "iid")
    llrs = modem.demap(received, knowledge(noise_sigma=sigma), gains).clip(-20, 20)
    checks = modem.code.parity_checks
    for word, decoded in zip(llrs, modem.code.decode(llrs), strict=True):
        beliefs, messages = -word.astype(float), np.zeros((100, 10))
        for _ in range(8):
            for row, chips in enumerate(map(np.flatnonzero, checks)):
                extrinsic = beliefs[chips] - messages[row]
                halves = np.tanh(extrinsic / 2)
                messages[row] = 2 * np.arctanh((1 - 1e-5) * halves.prod() / halves)
                beliefs[chips] = extrinsic + messages[row]
            if not (checks @ (beliefs < 0) % 2).any():
                np.testing.assert_allclose(decoded, -beliefs[:100], atol=0.1)
                break


def test_the_convolutional_encoder_matches_gr_fec():
    code = load_modem("viterbi").code
    bits = np.random.default_rng(2).integers(0, 2, (1, 256), np.uint8)
    stock = fec.cc_encoder.make(256, 7, 2, list(POLYNOMIALS), mode=fec.CC_TAILBITING)
    flowgraph, sink = gr.top_block(), blocks.vector_sink_b()
    flowgraph.connect(blocks.vector_source_b(bits[0].tolist()), fec.encoder(stock, 1, 1), sink)
    flowgraph.run()
    assert code.encode(bits)[0, np.arange(512) * 23 % 512].tolist() == list(sink.data())


# SNRs for a BER of 1e-3 in i.i.d. fading, from a separate floating-point simulation.
@pytest.mark.parametrize(
    "name, without_gains_db, with_gains_db",
    [("repetition", 22.0, 18.0), ("ldpc", 15.2, 10.9), ("viterbi", 12.0, 8.0)],
)
def test_codes_are_within_a_third_of_a_decibel_of_the_reference(
    name, without_gains_db, with_gains_db
):
    for csi, snr_db in ((False, without_gains_db), (True, with_gains_db)):
        (point,) = ber_sweep(name, snr_db + 0.3, fading="iid", csi=csi, seed=1, min_errors=1000)
        assert point["ber"] < 1e-3


def test_a_users_extended_hamming_code_meets_the_reference_too():
    words = SoftHamming().encode(np.tile(label_bits(4), 64))[:, :7]
    code = Codebook(np.column_stack([words, np.bitwise_xor.reduce(words, axis=1)]))
    for csi, snr_db in ((False, 18.9), (True, 13.1)):
        (point,) = ber_sweep(
            OnOffModem("8,4", code), snr_db + 0.3, fading="iid", csi=csi, seed=1, min_errors=2000
        )
        assert 5e-4 < point["ber"] < 1e-3


def test_classical_modems_do_not_load_torch():
    script = (
        "import sys; from gnuradio.uavfso.lab import ber_sweep;"
        "ber_sweep(['ook', 'ldpc', 'viterbi', 'conv9'], 5, max_bits=1000);"
        "assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize(
    "bad", ["", "OOK", "no/such.safetensors", "os:path", "os:nothing", 3, None]
)
def test_an_unknown_modem_is_refused(bad):
    with pytest.raises(ValueError, match="modem|Modem"):
        load_modem(bad)
