"""Each format gets the same made-up flight: 10 s going north at 20 m/s, rocking by 20 mrad."""

import math
import struct
import sys

import numpy as np
import pytest
from gnuradio.uavfso.telemetry import FlightModel, load_mission
from gnuradio.uavfso.telemetry.flight import tilt
from gnuradio.uavfso.telemetry.flight_logs import flight_reader
from hypothesis import given, settings
from hypothesis import strategies as st

mavlink = pytest.importorskip("pymavlink.dialects.v20.common")
pytest.importorskip("pyulog")

METRES_A_DEGREE = 111_131.8  # of latitude at 45 degrees, on WGS 84
TILT_RAD = 0.02 / math.sqrt(2)
START_UTC = 1_622_548_800  # noon on 1 June 2021


def steps():
    """(seconds since boot, roll, latitude, fix type); the first position is wrong and unfixed."""
    for step in range(100):
        north_m = 2.0 * (step - 1) if step else -5000
        yield 20 + step / 10, 0.02 * (-1) ** step, 45 + north_m / METRES_A_DEGREE, 3 if step else 1


def tlog():
    vehicle, other = mavlink.MAVLink(None, 1, 1), mavlink.MAVLink(None, 2, 1)
    data = b""
    for time_s, roll, latitude, fix in steps():
        rebooted = time_s >= 25
        boot_ms = round(1000 * (time_s - 25 * rebooted))
        position = round(latitude * 1e7), 70_000_000, 100_000
        frames = [
            vehicle.attitude_encode(boot_ms, roll + rebooted, 0, 0, 0, 0, 0).pack(vehicle),
            other.attitude_encode(0, 1, 1, 0, 0, 0, 0).pack(other),
            b"\xfe\xff junk",
            vehicle.gps_raw_int_encode(0, fix, *position, 0, 0, 0, 0, 9).pack(vehicle, True),
        ]
        stamp = struct.pack(">Q", round((START_UTC + time_s) * 1e6))
        data += b"".join(stamp + frame for frame in frames)
    return data


def dataflash():
    def record(kind, layout, *values):
        return b"\xa3\x95" + struct.pack(f"<B{layout}", kind, *values)

    formats = [
        (128, 89, b"FMT", b"BBnNZ", b"Type,Length,Name,Format,Columns"),
        (1, 19, b"ATT", b"Qff", b"TimeUS,Roll,Pitch"),
        (2, 31, b"GPS", b"QBBIHLLf", b"TimeUS,I,Status,GMS,GWk,Lat,Lng,Alt"),
    ]
    data = b"".join(record(128, "BB4s16s64s", *each) for each in formats)
    for time_s, roll, latitude, fix in steps():
        time_us, week_ms = round(time_s * 1e6), round((216_018 + time_s) * 1000)
        data += record(1, "Qff", time_us, math.degrees(roll), 0)
        for unit, degrees in enumerate([latitude, 46]):
            position = round(degrees * 1e7), 70_000_000, 100
            data += record(2, "QBBIHiif", time_us, unit, fix, week_ms, 2160, *position)
    return data


def ulog(modern=True):
    def record(kind, body):
        return struct.pack("<Hc", len(body), kind) + body

    position = b"int32_t lat;int32_t lon;int32_t alt;"
    if modern:
        position = b"double latitude_deg;double longitude_deg;double altitude_msl_m;"
    topics = {
        b"vehicle_attitude": b"float[4] q;uint8_t quat_reset_counter;",
        b"vehicle_gps_position": b"uint64_t time_utc_usec;uint8_t fix_type;" + position,
    }
    data = b"ULog\x01\x12\x35\x01" + bytes(8)
    for name, fields in topics.items():
        data += record(b"F", name + b":uint64_t timestamp;" + fields)
    for number, name in enumerate(topics):
        data += record(b"A", struct.pack("<BH", 0, number) + name)
    for time_s, roll, latitude, fix in [*steps(), (2000, 0, 45, 1)]:
        time_us, reset = round(time_s * 1e6), time_s >= 24.4
        half = (roll + 0.5 * reset) / 2
        quaternion = math.cos(half), math.sin(half), 0, 0
        data += record(b"D", struct.pack("<HQ4fB", 0, time_us, *quaternion, reset))
        place = struct.pack("<3i", round(latitude * 1e7), 70_000_000, 100_000)
        place = struct.pack("<3d", latitude, 7, 100) if modern else place
        data += record(
            b"D", struct.pack("<HQQB", 1, time_us, START_UTC * 10**6 + time_us, fix) + place
        )
    return data


LOGS = {"a.tlog": tlog(), "a.BIN": dataflash(), "new.ulg": ulog(), "old.ulg": ulog(modern=False)}


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    folder = tmp_path_factory.mktemp("logs")

    def mission(name, data=None, others=(), **model):
        (folder / name).write_bytes(LOGS[name] if data is None else data)
        return load_mission([folder / name, *others], flight_model=FlightModel(**model))

    return mission


@pytest.mark.parametrize("name", LOGS)
def test_every_format_gives_the_flight(load, name):
    mission = load(name, gimbal_rejection=5, steering_rejection=50)
    assert mission.duration_s == pytest.approx(9.9)
    assert mission.sources[0].start_utc == pytest.approx(START_UTC + 20, abs=0.01)
    assert not any("cut" in note for note in mission.notes)
    np.testing.assert_allclose(mission.rows()["tilt_rad"], TILT_RAD, rtol=1e-4)
    before_fix, later = mission.at([0, 5.1])
    assert set(before_fix) == {"sigma_a_rad"}
    assert later["distance_m"] == pytest.approx(100, abs=0.02)
    assert later["sigma_a_rad"] == pytest.approx(TILT_RAD / 5, rel=1e-3)
    assert later["sigma_s_m"] == pytest.approx(100 * TILT_RAD / 250, rel=1e-3)


@pytest.mark.parametrize("name", LOGS)
def test_a_cut_log_gives_what_it_holds(load, name):
    mission = load(name, LOGS[name][: len(LOGS[name]) // 2 + 1])
    assert 4 < mission.duration_s < 5.1
    assert any("cut short" in note for note in mission.notes)


@pytest.mark.parametrize(
    "model",
    [
        {"ground_station": (45 - 300 / METRES_A_DEGREE, 7, -200)},
        {"station_offset_m": (0, -300, -300)},
    ],
)
def test_distance_is_the_slant_range_from_the_station(load, model):
    assert load("new.ulg", **model).at([5.1])[0]["distance_m"] == pytest.approx(500, abs=0.05)


def test_weather_and_cn2_logs_are_aligned_with_the_flight(load, tmp_path):
    pytest.importorskip("metar")
    metar, cn2 = tmp_path / "metar.txt", tmp_path / "cn2.csv"
    metar.write_text(
        "LIMX 011120Z 00000KT 9999\nLIMX 011150Z 00000KT 3000\nLIMX 011220Z 00000KT 0100"
    )
    cn2.write_text("time,cn2\n2021-06-01 12:00:00,1e-16\n2021-06-01 12:00:50,1e-14\n")
    mission = load("a.BIN", others=[metar, cn2])
    assert mission.duration_s == pytest.approx(9.9)
    state = mission.at([5])[0]
    assert state["visibility_m"] == 3000
    assert state["cn2"] / 1e-15 == pytest.approx(1, rel=1e-3)
    cn2.write_text("time,cn2\n1999-06-01 12:00:00,1e-16\n")
    assert "start together" in load("a.BIN", others=[cn2]).notes[-1]


@pytest.mark.parametrize(
    ("name", "module"), [("new.ulg", "pyulog"), ("a.BIN", "pymavlink.DFReader")]
)
def test_a_missing_library_is_named(load, monkeypatch, name, module):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(ImportError, match=f"pip install {module.partition('.')[0]}"):
        load(name)


@settings(derandomize=True, max_examples=100, deadline=None, database=None)
@given(st.sampled_from(list(LOGS)), st.integers(0, 1500), st.binary(min_size=1, max_size=12))
def test_a_damaged_log_gives_finite_values_or_a_message(load, name, offset, damage):
    try:
        mission = load(name, LOGS[name][:offset] + damage + LOGS[name][offset + len(damage) :])
    except ValueError as error:
        assert name in str(error)
    else:
        assert mission.duration_s < 100
        assert all(np.isfinite(list(each.values())).all() for each in mission.at(range(10)))


@pytest.mark.parametrize(
    ("name", "boot_window_s", "tilt_mrad", "range_m"),
    [
        ("log171.bin", (90, 210), 35.2, 82.97),
        ("flight.tlog", (250, 330), 17.3, 39.74),
        ("sample_log_small.ulg", (20.326716, 26), 0.075, 1.93),
    ],
)
def test_real_logs(shared_data, name, boot_window_s, tilt_mrad, range_m):
    path = shared_data / "flight" / name
    attitudes = np.array(flight_reader(path)(path).attitudes)
    if name == "flight.tlog":
        attitudes = attitudes[attitudes[:, 3] == 1]
        attitudes[:, 0] += 18.951 - attitudes[0, 0]  # the second boot's first ATTITUDE
    start_s, stop_s = boot_window_s
    seconds = np.floor(attitudes[:, 0] - start_s + 1e-6)
    tilts = [tilt(attitudes[seconds == second]) for second in np.arange(stop_s - start_s)]
    assert 1e3 * np.nanmedian(tilts) == pytest.approx(tilt_mrad, rel=0.02)
    mission = load_mission(path)
    assert np.nanmax(mission.rows()["ground_range_m"]) == pytest.approx(range_m, rel=0.005)
    if name.endswith(".ulg"):
        assert mission.duration_s == pytest.approx(6.5, abs=0.05)
        assert 1e3 * np.nanmedian(mission.rows()["tilt_rad"]) == pytest.approx(tilt_mrad, rel=0.02)
