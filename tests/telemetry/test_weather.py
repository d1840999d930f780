import csv

import numpy as np
import pytest
from gnuradio.uavfso.telemetry import load_mission

pytest.importorskip("metar")


def mission_of(tmp_path, text):
    path = tmp_path / "metar.txt"
    path.write_text(text)
    return load_mission(path)


@pytest.mark.parametrize(
    ("groups", "visibility_m"),
    [
        ("24008KT 0800 FG", 800),
        ("24008KT 0000 FG", 50),
        ("24008KT 1 1/2SM BR", 2414.016),
        ("24008KT CAVOK", 10_000),
        ("24008KT\n   3000 BR", 3000),
        ("24008KT 9999 FEW020 TEMPO 2000", 10_000),
        ("AUTO 24008KT //// // NCD", np.nan),
        ("AUTO 24008KT ////NDV NCD", np.nan),
        ("24008KT BECMG 4000 BR", np.nan),
        ("24008KT RMK VIS 2SM", np.nan),
        ("NIL", np.nan),
    ],
)
def test_only_the_observed_visibility_counts(tmp_path, groups, visibility_m):
    rows = mission_of(tmp_path, f"METAR EDDX 120950Z {groups}=\n").rows()
    np.testing.assert_allclose(rows["visibility_m"], [visibility_m])


def test_reports_stand_until_the_next_across_a_month_end(tmp_path):
    mission = mission_of(
        tmp_path,
        "2024/04/30 23:30\nEDDX 302330Z 24010KT 4000 BR\n"
        "TAF EDDX 302300Z 0100/0124 24010KT 9999\n"
        "eddx 010000z auto 24010kt ////\nEDDX 010030Z 24010KT 0500 FG\n",
    )
    assert mission.duration_s == 3600
    assert mission.at([1799, 1800, 3600]) == [{"visibility_m": 4000}, {}, {"visibility_m": 500}]
    assert mission.rows()["wind_m_s"] == pytest.approx(5.144, abs=1e-3)


def test_real_reports(shared_data):
    with (shared_data / "metar/metar_expected.csv").open() as file:
        expected = [float(row["visibility_m"] or "nan") for row in csv.DictReader(file)]
    rows = load_mission(shared_data / "metar/metar_lines.txt").rows()
    np.testing.assert_allclose(rows["visibility_m"], expected, rtol=1e-6)
