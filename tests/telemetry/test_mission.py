import json

import numpy as np
import pytest
from gnuradio.uavfso.cli import main
from gnuradio.uavfso.physics.environment import PARAMETERS, check_parameters
from gnuradio.uavfso.telemetry import load_mission
from gnuradio.uavfso.telemetry.mission import MAX_UPDATES
from scipy.integrate import quad


@pytest.fixture
def csv_file(tmp_path):
    def write(text):
        path = tmp_path / "log.csv"
        path.write_text(text)
        return path

    return write


def test_built_in_missions_combine():
    start, middle, end = load_mission(["fog", "out-and-back", "gusts"]).at([0, 30, 60])
    assert set(start) == set(PARAMETERS) - {"cn2"}
    assert [each["distance_m"] for each in (start, middle, end)] == pytest.approx([1e3, 5e3, 1e3])
    assert (start["visibility_m"], end["visibility_m"]) == pytest.approx((10_000, 1000))


def test_the_later_source_wins_where_it_speaks(csv_file):
    mission = load_mission(["fog", csv_file("time,vis_m\n0,\n10,70\n")])
    assert [each["visibility_m"] for each in mission.at([0, 10, 60])] == [10_000, 70, 70]


def test_cn2_is_interpolated_in_its_logarithm(csv_file):
    mission = load_mission(csv_file("time,cn2,distance_m\n10,1e-13,300\n0,1e-15,100\n"))
    assert mission.at([5]) == [pytest.approx({"cn2": 1e-14, "distance_m": 200}, rel=1e-9, abs=0)]


@pytest.mark.parametrize("height_m", [50, 1000, 15_000])
def test_cn2_follows_from_height_and_wind(csv_file, height_m):
    def profile(h):
        aloft = np.sqrt(10**2 + 30.69 * 10 + 348.91)
        high = 0.00594 * (aloft / 27) ** 2 * (1e-5 * h) ** 10 * np.exp(-h / 1000)
        return 1e15 * (high + 2.7e-16 * np.exp(-h / 1500) + 1.7e-14 * np.exp(-h / 100))

    mission = load_mission(csv_file(f"height_m,Wind speed (km/h)\n{height_m},36\n"))
    expected = quad(profile, 0, height_m, limit=200)[0] / height_m
    assert 1e15 * mission.at([0])[0]["cn2"] == pytest.approx(expected, rel=1e-3)


def test_a_replay_stays_within_the_channels_limits(csv_file):
    state = load_mission(csv_file("distance_m,vis_m,cn2\n0,0,0\n")).at([0])[0]
    assert check_parameters(state) == state


def test_the_schedule_follows_the_sample_clock(csv_file):
    mission = load_mission(csv_file("time,distance_m\n0,100\n2,300\n8,300\n"))
    assert mission.schedule(sample_rate=1000, update_rate=2, speed=2) == [
        {"distance_m": 100, "sample": 0},
        {"distance_m": 200, "sample": 500},
        {"distance_m": 300, "sample": 1000},
    ]


def test_a_long_schedule_is_thinned_and_keeps_its_end(csv_file):
    schedule = load_mission(csv_file("time_h,distance_m\n0,100\n1000,300\n")).schedule(1e6)
    assert MAX_UPDATES / 2 < len(schedule) <= MAX_UPDATES
    assert schedule[-1] == {"distance_m": 300, "sample": 3_600_000_000_000}


def test_the_command_prints_strict_json(csv_file, capsys):
    path = csv_file("Zeit,Sicht,cn2\n0,1.5,\n2,,2.5e-15\n")
    columns = ["--column", "time=Zeit", "--column", "visibility=Sicht:km"]
    assert main(["env", str(path), "--json", *columns]) == 0
    unknown = dict.fromkeys(PARAMETERS)
    assert json.loads(capsys.readouterr().out, parse_constant=pytest.fail) == [
        unknown | {"time_s": 0, "visibility_m": 1500},
        unknown | {"time_s": 2, "cn2": 2.5e-15},
    ]


def test_the_command_plots_and_summarises(tmp_path, capsys):
    assert main(["env", "fog", "gusts", "--plot", str(tmp_path / "m.png")]) == 0
    assert (tmp_path / "m.png").read_bytes().startswith(b"\x89PNG")
    assert "601 rows over 60 s" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["mist"], "fog, out-and-back, gusts"),
        (["fog", "--column", "cn2"], "QUANTITY=HEADER"),
        (["fog", "--gimbal-rejection", "0"], "gimbal_rejection"),
        (["fog", "--ground-station", "-135,20,0"], "latitude"),
        (["udp:port"], "udp:[HOST:]PORT"),
    ],
)
def test_the_command_names_a_mistake(capsys, arguments, message):
    assert main(["env", *arguments]) == 2
    assert message in capsys.readouterr().err
