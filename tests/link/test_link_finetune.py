import itertools
import re
from types import SimpleNamespace

import numpy as np
import pytest
from gnuradio.uavfso.cli import main
from gnuradio.uavfso.link import feedback
from gnuradio.uavfso.modems.trellis import TrellisCode

LED = "--scenario led --fading none --snr-db 13.5 --seed 1 --interleaver-ms 50"


def run(words):
    return main(words.split())


def test_fine_tuning_on_the_led_cuts_ber_tenfold_and_rescues_a_file(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    data = np.random.default_rng(0).bytes(3000)
    (tmp_path / "in").write_bytes(data)
    assert run(f"tx --prbs 0.4 --out prbs.sigmf-meta {LED}") == run(f"tx in --out x.f32 {LED}") == 0
    assert run("train --recording prbs.sigmf-meta --steps 150 --out mine.safetensors") == 0
    before, after, network, linear = map(int, re.findall(r"(\d+) errors", capsys.readouterr().out))
    assert before > 10 * network and before > 100 and after < linear
    assert run("rx x.f32 --out out") != 0
    assert run("rx x.f32 --out out --modem mine.safetensors") == 0
    assert (tmp_path / "out").read_bytes() == data


@pytest.mark.parametrize(
    ("sending", "message"),
    [
        ("in", "not a PRBS"),
        ("--prbs 0.1", "two whole groups"),
        ("--prbs 0.1 --modem ook", "wrong model"),
    ],
)
def test_an_unusable_recording_is_explained(tmp_path, monkeypatch, capsys, sending, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in").write_bytes(b"data")
    run(f"tx {sending} --out x.f32")
    assert run("train --recording x.f32") == 2
    assert message in capsys.readouterr().err


def test_expected_signs_match_a_sum_over_every_codeword():
    code = TrellisCode((0o7, 0o5), 8)
    llrs = np.random.default_rng(0).normal(0, 3, (1, 8)).astype(np.float32)
    words = np.array(list(itertools.product((0, 1), repeat=8)), np.uint8)
    chances = (1 / (1 + np.exp(llrs * (1 - 2.0 * words)))).prod(axis=1)
    expected = chances @ (2.0 * code.encode(words) - 1)
    assert feedback.expected_signs(code, llrs)[0] == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("taps", [3, [1.0], ["1"] * 13, [float("nan")] * 13])
def test_a_bad_stored_response_is_refused(taps):
    modem = SimpleNamespace(name="x", model=SimpleNamespace(record={feedback.RECORD_KEY: taps}))
    with pytest.raises(ValueError, match=feedback.RECORD_KEY):
        feedback.response_of(modem)
