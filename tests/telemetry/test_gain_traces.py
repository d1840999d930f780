import json

import numpy as np
import pytest
from gnuradio.uavfso.telemetry.traces import read_gain_trace

GAINS = [1.0, 0.1, 0.01]


def from_text(tmp_path, text, **options):
    (tmp_path / "trace.csv").write_text(text, encoding="utf-8")
    return read_gain_trace(tmp_path / "trace.csv", **options)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("time_s,gain\n0,1\n0.001,0.1\n0.002,0.01\n", {}),
        ("\ufeffRoof link\n\nTime [ms];GAIN (dB)\n5;0,0\n\n6;-10,0\n7;-20,0\n", {}),
        ("t,Rx power (dBm)\n0,30\n1e-3,20\n2e-3,10\n", {}),
        ("time,h\n12:00:00.000,1\n12:00:00.001,.1\n12:00:00.002,.01\n", {}),
        ("Zeit,PD1,PD2\n0,5,100\n1,5,10\n2,5,1\n", {"column": "pd2:%", "sample_rate": 1000}),
        ("gain\n1\n0,1\n0,01\n", {"sample_rate": 1000}),
        ("1\n0.1\n0.01", {"sample_rate": 1000}),
    ],
)
def test_csv(tmp_path, text, options):
    trace = from_text(tmp_path, text, **options)
    np.testing.assert_allclose(trace.gains, GAINS, rtol=1e-6)
    assert trace.sample_rate == pytest.approx(1000)


def test_uneven_times_are_resampled(tmp_path):
    trace = from_text(tmp_path, "time,gain\n0,1\n1,2\n2,3\n5,6\n")
    assert (list(trace.gains), trace.sample_rate) == ([1, 2, 3, 4, 5, 6], 1)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("gain\n1\n2\n", "sample_rate"),
        ("time,gain\n0,-3\n1,-4\n", "line 2.*decibels"),
        ("time,gain\n0,1\n1,\n", "line 3: an empty cell"),
        ("time,gain\n0,1\n0,2\n", "line 3.*not later"),
        ("time,gain\n0,1\n1,1\n2,1\n1e6,1\n", "line 5.*gap"),
        ("time,power\n0,1\n1,2\n", "'power'.*column="),
        ("0,1\n1,2\n", "no header"),
    ],
)
def test_csv_doubts(tmp_path, text, message):
    with pytest.raises(ValueError, match=message):
        from_text(tmp_path, text)


def test_numpy(tmp_path):
    path = tmp_path / "trace.npy"
    np.save(path, np.column_stack([range(3), GAINS]))
    np.testing.assert_allclose(read_gain_trace(path, 10, column=1).gains, GAINS, rtol=1e-6)
    with pytest.raises(ValueError, match="2 channels"):
        read_gain_trace(path, 10)
    np.save(path, np.array([{"pickled": 1}]))
    with pytest.raises(ValueError, match="plain numbers"):
        read_gain_trace(path, 10)


def test_sigmf(tmp_path):
    np.array(GAINS, "<f4").tofile(tmp_path / "t.sigmf-data")
    header = {"core:datatype": "rf32_le", "core:sample_rate": 500, "core:version": "1.2.0"}
    meta = tmp_path / "t.sigmf-meta"
    meta.write_text(json.dumps({"global": header, "captures": [], "annotations": []}))
    trace = read_gain_trace(meta)
    np.testing.assert_allclose(trace.gains, GAINS, rtol=1e-6)
    assert trace.sample_rate == 500
    meta.write_text("[]")
    with pytest.raises(ValueError, match="not a readable SigMF"):
        read_gain_trace(meta)


def test_real_audio_is_read_and_is_no_gain_trace(shared_data):
    from gnuradio.uavfso.telemetry.traces import _read_sigmf

    path = shared_data / "sigmf/sigmf_logo.sigmf-meta"
    samples, rate = _read_sigmf(path)
    assert (samples.shape, rate) == ((6 * 48_000, 2), 48_000)
    rms = np.sqrt(np.mean(samples.astype(float) ** 2, axis=0))
    assert rms == pytest.approx([0.164327, 0.164138], rel=1e-4)
    with pytest.raises(ValueError, match="sigmf_logo"):
        read_gain_trace(path, column=0)
