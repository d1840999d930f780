import json
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
from flowgraphs import command, wait_until
from gnuradio.uavfso import cli
from gnuradio.uavfso.cli import doctor, main
from gnuradio.uavfso.lab import pictures
from PIL import Image


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def send(capsys, *words):
    status = main(["send", "--json", *map(str, words)])
    return status, json.loads(capsys.readouterr().out, parse_constant=pytest.fail)


@pytest.mark.parametrize("size", [0, 1, 20_001])
def test_a_file_arrives_intact_by_default(tmp_path, capsys, size):
    data = np.random.default_rng(size).bytes(size)
    (tmp_path / "in").write_bytes(data)
    status, report = send(capsys, "in", "--out", "out", "--seed", 1)
    assert (status, report["bits"], report["errors"]) == (0, 8 * size, 0)
    assert (tmp_path / "out").read_bytes() == data


def test_damage_is_counted_and_fails_the_command(tmp_path, capsys):
    (tmp_path / "in").write_bytes(bytes(5000))
    status, report = send(capsys, "in", "--out", "out", "--snr", 3, "--modem", "csi", "--seed", 1)
    assert status == 1 and report["csi"]
    assert report["errors"] == np.unpackbits(np.fromfile("out", np.uint8)).sum() > 0


def test_a_picture_travels_as_pixels(capsys):
    sent = pictures.test_picture(48)
    Image.fromarray(sent).save("in.PNG")
    status, report = send(capsys, "in.PNG", "--out", "out.png", "--snr", 9, "--seed", 1)
    mean_square = np.mean((np.array(Image.open("out.png"), float) - sent) ** 2)
    assert status == 0 and report["psnr_db"] == pytest.approx(10 * np.log10(255**2 / mean_square))


def test_a_mission_replays_to_the_same_errors(tmp_path, capsys):
    (tmp_path / "in").write_bytes(bytes(40_000))
    first, second = (
        send(capsys, "in", "--out", name, "--mission", "fog", "--seed", 2)[1]["timeline"]
        for name in ("a", "b")
    )
    assert first == second and (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
    assert first[0]["availability"] == 1 and first[-1]["ber"] > 0.1
    assert first[0]["gain_db"] > first[-1]["gain_db"] + 10
    assert first[0]["active_layers"] < first[-1]["active_layers"]


def test_demo(tmp_path, capsys):
    Image.fromarray(pictures.test_picture(64)).save("small.png")
    assert main(["demo", "--picture", "small.png", "--seed", "0"]) == 0
    printed = capsys.readouterr().out
    assert all(word in printed for word in ("BER:", "Throughput:", "Active layers:"))
    assert Image.open(tmp_path / "uavfso-demo.png").width > 500


@pytest.mark.parametrize(
    "words, cause",
    [
        ("send missing --out x", "missing"),
        ("send in.png --out ./in.png", "would overwrite the input"),
        ("send in.png --out nowhere/x", "no folder"),
        ("send in.png --out x.png", "in.png"),
        ("send in.png --out x --distance-m -3", "distance_m"),
        ("send in.png --out x --modem best", "best"),
        ("send huge --out x", "limit"),
        ("demo --picture in.png --out in.png", "would overwrite the input"),
        ("budget --sweep wind", "--sweep must be one of"),
        ("budget --sweep cn2=1", "FIRST:LAST"),
        ("budget --scenario in.png", "in.png"),
    ],
)
def test_mistakes_get_one_line(tmp_path, capsys, words, cause):
    (tmp_path / "in.png").write_bytes(b"not a picture")
    with open("huge", "wb") as file:
        file.truncate(1 << 30)
    assert main(words.split()) == 2
    message = capsys.readouterr().err
    assert cause in message and message.count("\n") == 1
    assert (tmp_path / "in.png").read_bytes() == b"not a picture"


@pytest.mark.parametrize("name", cli.COMMANDS)
def test_help_has_examples(name, capsys):
    with pytest.raises(SystemExit, match="0"):
        main([name, "--help"])
    assert f"  uavfso {name}" in capsys.readouterr().out.partition("Examples:")[2]


def test_ctrl_c_leaves_the_old_output(tmp_path):
    (tmp_path / "in").write_bytes(bytes(50_000_000))
    (tmp_path / "out").write_text("earlier")
    code = (
        "import signal, sys, tempfile; from gnuradio.uavfso.cli import main\n"
        "tempfile.tempdir = '.'\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler); sys.exit(main())"
    )
    words = [sys.executable, "-c", code, "send", "in", "--out", "out", "--modem", "paper"]
    process = subprocess.Popen(words, stderr=subprocess.PIPE, text=True)
    while not any(file.stat().st_size for file in tmp_path.glob("*/received")):
        assert process.poll() is None
        time.sleep(0.05)
    process.send_signal(signal.SIGINT)
    wait_until(lambda: process.poll() is not None)
    assert (process.returncode, process.stderr.read()) == (130, "uavfso send: interrupted\n")
    assert sorted(file.name for file in tmp_path.iterdir()) == ["in", "out"]
    assert (tmp_path / "out").read_text() == "earlier"


def test_doctor_passes_here_and_notices_no_compiler(monkeypatch):
    monkeypatch.setenv("CXX", "no-such-compiler")
    result = command("doctor")
    assert result.returncode == 0, result.stdout
    assert "install g++" in result.stdout


@pytest.mark.parametrize(
    "symptom, cure",
    [
        (
            'generic_type: type "malaga_source" referenced unknown base type "gr::sync_block"',
            "pybind11",
        ),
        ("A module that was compiled using NumPy 1.x cannot be run in NumPy 2", "numpy<2"),
    ],
)
def test_doctor_names_the_cure(symptom, cure):
    finding = doctor._probe("blocks", f"raise ImportError({symptom!r})", "unknown")
    assert finding.status == "FAIL" and cure in finding.detail.partition("Cure:")[2]
