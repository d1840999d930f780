import json
import signal
import subprocess
import sys
import threading
import time
import wave
from unittest import mock

import numpy as np
import pytest
import sigmf
from gnuradio import blocks, gr
from gnuradio.uavfso.cli import main
from gnuradio.uavfso.link.receiver import Receiver
from gnuradio.uavfso.link.transmitter import Transmitter
from impairments import stream_of
from scipy.io import wavfile

DATA = np.random.default_rng(0).bytes(5000)
COMMAND = [sys.executable, "-c", "import sys, gnuradio.uavfso.cli as c; sys.exit(c.main())"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in").write_bytes(DATA)
    return tmp_path


def tx(words):
    return main(["tx", "--modem", "conv9", "--interleaver-ms", "0", *words.split()])


def rx(words):
    return main(["rx", "--modem", "conv9", *words.split()])


@pytest.mark.parametrize(
    ("name", "sending", "receiving"),
    [
        ("x.f32", "--sps 2.5 --snr-db 20 --fading none", "--sps 2.5"),
        ("x.f32", "--subcarrier", "--subcarrier"),
        ("x.cf32", "", ""),
        ("x.sigmf-meta", "--sps 7.3 --outer-code", ""),
        ("x.sigmf-data", "--subcarrier", ""),
        ("x.wav", "--pulse smooth", ""),
        ("x.wav", "--subcarrier", "--subcarrier"),
    ],
)
def test_a_file_crosses_every_format(folder, name, sending, receiving):
    assert tx(f"in --out {name} {sending}") == 0
    assert rx(f"{name} --out out {receiving}") == 0
    assert (folder / "out").read_bytes() == DATA


def test_an_empty_file_with_every_default(folder):
    (folder / "in").write_bytes(b"")
    assert main(["tx", "in", "--out", "x.f32"]) == main(["rx", "x.f32", "--out", "out"]) == 0
    assert (folder / "out").read_bytes() == b""


def test_other_programs_read_what_is_written():
    tx("in --out x.sigmf-meta --sample-rate 2e6")
    recording = sigmf.sigmffile.fromfile("x.sigmf-meta")
    recording.validate()
    assert recording.get_global_field("core:sample_rate") == 2e6
    assert stream_of(Receiver("conv9").receive(recording.read_samples())) == DATA
    tx("in --out x.wav")
    rate, samples = wavfile.read("x.wav")
    assert rate == 48000 and samples[-1] == 0 and 0.69 < np.abs(samples).max() / 32767 <= 0.7


def test_reads_what_other_programs_write(folder):
    samples = (Transmitter("conv9", interleaver_ms=0).transmit(DATA) * 2000).astype("<i2")
    samples.tofile("y.sigmf-data")
    recording = sigmf.SigMFFile(data_file="y.sigmf-data", global_info={"core:datatype": "ri16_le"})
    recording.add_capture(0)
    recording.tofile("y.sigmf-meta")
    recording.archive("z.sigmf")
    with wave.open("y.wav", "wb") as file:
        file.setparams((1, 3, 48000, 0, "NONE", ""))
        file.writeframes(samples.astype("<i4").view("u1").reshape(-1, 4)[:, :3].tobytes())
    for name in ("y.sigmf-meta", "z.sigmf", "y.wav"):
        assert rx(f"{name} --out out") == 0
        assert (folder / "out").read_bytes() == DATA


def test_holes_are_named_and_the_rest_is_kept(folder, capsys):
    tx("in --out x.f32")
    samples = np.fromfile("x.f32", np.float32)
    samples[80_000:100_000] = 0
    samples[:285_000].tofile("x.f32")
    assert rx("x.f32 --out out") == 1
    assert "missing bytes: 1000-1499, 4000-end" in capsys.readouterr().err
    assert (folder / "out").read_bytes() == DATA[:1000] + bytes(500) + DATA[1500:4000]


@pytest.mark.parametrize(
    ("sending", "receiving", "message"),
    [
        ("--modem ldpc", "", "wrong model: the transmitter uses ldpc"),
        ("--sps 8", "", "wrong sample rate: the signal has 8 samples"),
        ("--sps 3.675 --snr-db 20", "", "wrong sample rate: the signal has 3.675 samples"),
        ("--sps 2", "--sps 16", "wrong sample rate: the signal has 2 samples"),
        ("--subcarrier", "", "use --subcarrier"),
        ("", "--subcarrier", "leave out --subcarrier"),
        ("--snr-db -30", "", "no frames found"),
        ("--snr-db 2 --fading none", "", "no data survived"),
    ],
)
def test_a_failure_is_explained_and_spares_the_old_file(
    folder, capsys, sending, receiving, message
):
    (folder / "out").write_bytes(b"precious")
    tx(f"in --out x.f32 --seed 0 {sending}")
    assert rx(f"x.f32 --out out {receiving}") == 2
    assert message in capsys.readouterr().err
    assert (folder / "out").read_bytes() == b"precious"


@pytest.mark.parametrize(
    "content", [b"", b"RIFF\x10\0\0\0WAVE", b"{}", b"[1]", b'{"global": 3}', DATA]
)
@pytest.mark.parametrize("name", ["x.f32", "x.wav", "x.sigmf-meta", "x.sigmf"])
def test_a_broken_recording_is_refused(folder, name, content):
    (folder / "x.sigmf-data").write_bytes(DATA)
    (folder / name).write_bytes(content)
    assert rx(f"{name} --out out") == 2
    assert not (folder / "out").exists()


def test_a_real_sigmf_recording_has_no_frames(shared_data, capsys):
    assert main(["rx", "--modem", "ook", str(shared_data / "sigmf/sigmf_logo.sigmf-meta")]) == 2
    assert "no frames found in 288000 samples" in capsys.readouterr().err


def test_no_input_is_overwritten(folder):
    assert tx("in --out in") == 2
    tx("in --out x.sigmf-meta")
    assert rx("x.sigmf-meta --out x.sigmf-data") == rx("x.sigmf-meta --record x.sigmf-data") == 2
    assert (folder / "in").read_bytes() == DATA and rx("x.sigmf-meta") == 0


def test_a_prbs_test_counts_errors_and_can_be_recorded(capsys):
    tx("--prbs 0.2 --out x.f32 --snr-db 5 --fading none --seed 0")
    assert rx("x.f32 --json --record y.sigmf-meta") == 0
    result = json.loads(capsys.readouterr().out)
    assert result["bits"] == 23 * 4096 and 1e-4 < result["ber"] < 2e-2
    assert result["snr_db"] == pytest.approx(5, abs=0.5)
    assert rx("y.sigmf-meta --json") == 0 and json.loads(capsys.readouterr().out) == result


@pytest.mark.parametrize("mode", ["", "--subcarrier"])
def test_zeromq_loses_nothing(folder, mode):
    sender = threading.Thread(target=tx, args=(f"in --out ipc://socket {mode}",))
    sender.start()
    assert rx(f"ipc://socket --out out --timeout 600 {mode}") == 0
    sender.join()
    assert (folder / "out").read_bytes() == DATA


def test_zeromq_gives_up_when_alone(capsys):
    assert tx("in --out ipc://socket --timeout 0.05") == rx("ipc://socket --timeout 0.05") == 2
    errors = capsys.readouterr().err
    assert "no receiver" in errors and "no samples" in errors


def test_ctrl_c_keeps_what_has_arrived(folder):
    zmq = pytest.importorskip("zmq")
    samples = Transmitter("conv9", interleaver_ms=0).transmit(DATA)[:300_000]
    words = "rx ipc://socket --modem conv9 --out out --record x.f32".split()
    with zmq.Context() as context, context.socket(zmq.PUSH) as socket:
        socket.sndtimeo = 60_000
        socket.bind("ipc://socket")
        with subprocess.Popen([*COMMAND, *words], stderr=subprocess.PIPE, text=True) as process:
            socket.send(samples)
            deadline = time.monotonic() + 60
            while time.monotonic() < deadline and not any(
                path.stat().st_size > 1e6 for path in folder.glob(".*.f32")
            ):
                time.sleep(0.02)
            process.send_signal(signal.SIGINT)
            errors = process.communicate(timeout=60)[1]
    assert process.returncode == 130 and "4000-end" in errors
    assert (folder / "out").read_bytes() == DATA[:4000]
    assert np.array_equal(np.fromfile("x.f32", np.float32), samples)


class StandIn(gr.hier_block2):
    """A vector sink or source with a radio's methods, since no test may open hardware."""

    def __init__(self, block, real_class, rate):
        gr.hier_block2.__init__(self, "stand_in", block.input_signature(), block.output_signature())
        self.connect(*((self, block) if block.input_signature().max_streams() else (block, self)))
        self.radio = mock.Mock(spec=real_class)
        for name in dir(real_class):
            if name.startswith(("set_", "get_samp")):
                setattr(self, name, getattr(self.radio, name))
                getattr(self.radio, name).return_value = rate


@pytest.mark.parametrize(
    ("driver", "sink_name", "source_name"),
    [("uhd", "usrp_sink", "usrp_source"), ("soapy", "sink", "source"), ("audio", "sink", "source")],
)
def test_a_file_crosses_stand_ins_for_each_driver(
    folder, monkeypatch, driver, sink_name, source_name
):
    module = pytest.importorskip(f"gnuradio.{driver}")
    is_audio = driver == "audio"
    sink = blocks.vector_sink_f() if is_audio else blocks.vector_sink_c()
    radio = StandIn(sink, getattr(module, sink_name), 1e5)
    monkeypatch.setattr(module, sink_name, opener := mock.Mock(return_value=radio))
    options = "--gain 7 --frequency 1e6 --antenna A --sample-rate"
    assert tx(f"in --out {driver}:name {options} 1e5") == 0
    samples = np.array(sink.data())
    assert "name" in opener.call_args.args and np.abs(samples).max() <= 0.7 and samples[-1] == 0
    assert is_audio or 7 in radio.set_gain.call_args.args
    source = (blocks.vector_source_f if is_audio else blocks.vector_source_c)(samples)
    radio = StandIn(source, getattr(module, source_name), 1e5)
    monkeypatch.setattr(module, source_name, mock.Mock(return_value=radio))
    assert is_audio or rx(f"{driver} {options} 3e5") == 2
    assert rx(f"{driver} --out out {options} 1e5") == 0
    assert (folder / "out").read_bytes() == DATA
    monkeypatch.setattr(module, source_name, mock.Mock(side_effect=RuntimeError("not found")))
    assert rx(driver) == 2
