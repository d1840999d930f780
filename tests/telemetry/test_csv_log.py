import numpy as np
import pytest
from gnuradio.uavfso.telemetry import load_mission
from hypothesis import given
from hypothesis import strategies as st


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("csv") / "log.csv"

    def rows(text, encoding="utf-8", **options):
        path.write_bytes(text.encode(encoding))
        return load_mission(path, **options).rows()

    return rows


@pytest.mark.parametrize(
    "text",
    [
        "time_s,visibility_m,sigma_a_rad\n0,1500,0.0025\n60,250.5,0.003",
        "\ufeffTIME;Visibility (km);sigma_a [mrad]\r\n0;1,5;2,5\r\n60;0,2505;3\r\n",
        "Visibility log, June\nRoof\n\nt\tVIS_KM\tσ_a (µrad)\n0\t1.5\t2500\n\n60\t.2505\t3e3\n",
        "time,vis,sigma_a,\nmin,m,mrad,\n0,1500,2.5,\n,,,\n# lunch\n1,250.5,3,\n",
        'Time,Vis (m),Angular jitter (mrad)\n23:59:30,"1,500",2.5\n00:00:30,250.5,3\n',
        "Date;Time;Vis (m);sigma_a_mrad\n01.06.2021;11:59;1.500;2,5\n01.06.2021;12:00;250,5;3\n",
        "date,vis_m,sigma_a_mrad\n6/13/2021 11:59 PM,1500,2.5\n6/14/2021,250.5,3\n",
        "time,vis_m,sigma_a_mrad\n2021-06-01T00:00Z,1500,2.5\n2021-06-01T02:01+02:00,250.5,3\n",
        "time_s;vis_m (m);sigma_a_mrad\ns;m;-\n0;1500;2.5\n60;250,5;3\n",
        "# time_ms vis_m sigma_a_mrad\n  0   1500  2.5\n  60000  250.5  3\n",
        "t,vis_m,sigma_a_mrad\n5,1500,2.5\nt,vis_m,sigma_a_mrad\n65,250.5,3\n",
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_files_as_people_save_them(read, text, encoding):
    rows = read(text.removeprefix("\ufeff") if encoding == "utf-16" else text, encoding)
    assert rows["time_s"] == pytest.approx([0, 60])
    assert rows["visibility_m"] == pytest.approx([1500, 250.5])
    assert rows["sigma_a_rad"] == pytest.approx([2.5e-3, 3e-3])
    assert np.isnan(rows["cn2"]).all()


@pytest.mark.parametrize(
    ("text", "message", "options", "name", "values"),
    [
        (
            "t,Visibility\n0,5\n1,6",
            "'Visibility'.*--column",
            {"columns": {"visibility": "visibility:km"}},
            "visibility_m",
            [5e3, 6e3],
        ),
        (
            "t,Sicht\n0,5\n1,6",
            "'Sicht'.*--column",
            {"columns": {"visibility_m": "Sicht:m"}},
            "visibility_m",
            [5, 6],
        ),
        (
            "t,Cn2 (1e-15)\n0,5\n1,6",
            "unit of column",
            {"columns": {"cn2": "Cn2 (1e-15):1e-15"}},
            "cn2",
            [5e-15, 6e-15],
        ),
        (
            "t,cn2\n0,-14\n1,-15",
            "line 2.*outside",
            {"columns": {"cn2": "cn2:log10"}},
            "cn2",
            [1e-14, 1e-15],
        ),
        (
            "Cn2_3m,Cn2_9m\n1e-14,2e-14",
            "several columns",
            {"columns": {"cn2": "Cn2_9m"}},
            "cn2",
            [2e-14],
        ),
        (
            "t;vis_m\n0;900\n1;1,500",
            "line 3.*--decimal",
            {"decimal": "."},
            "visibility_m",
            [900, 1500],
        ),
        (
            "t;vis_km\n0;2\n1;1.500",
            "line 3.*--decimal",
            {"decimal": "."},
            "visibility_m",
            [2000, 1500],
        ),
        (
            "date,vis_m\n01/02/2024,5\n02/02/2024,6",
            "day or the month",
            {"columns": {"time": "date:dmy"}},
            "time_s",
            [0, 86400],
        ),
        (
            "time,vis_m\n44348.25,5\n44348.5,6",
            "not be seconds",
            {"columns": {"time": "time:days"}},
            "time_s",
            [0, 21600],
        ),
        (
            "time,vis_m\n1622505600000,5\n1622505601000,6",
            "not be seconds",
            {"columns": {"time": "time:ms"}},
            "time_s",
            [0, 1],
        ),
        (
            "date,vis_m\n20210630,5\n20210701,6",
            "not be seconds",
            {"columns": {"time": "date:ymd"}},
            "time_s",
            [0, 86400],
        ),
    ],
)
def test_a_doubt_is_named_and_an_option_settles_it(read, text, message, options, name, values):
    with pytest.raises(ValueError, match=message):
        read(text)
    np.testing.assert_allclose(read(text, **options)[name], values)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("time,vis_m\n", "no rows"),
        ("Title\n\ntime,vis_m\n0,5\n\n1,fog\n", "line 6: 'fog' in column 'vis_m'"),
        ("time,vis_km\n0,1,5\n", "line 2: there are more values"),
        ("time,vis_m\n0,5\n,6\n", "line 3: an empty cell"),
        ("time,vis_m\n0,inf\n", "line 2.*finite"),
        ("time;vis_m;cn2\n0,5;1.500;2.5e-15\n", "line 2.*two ways"),
        ("time,distance_m (km)\n0,5\n", "unit of column"),
        ("time,vis_m\n2021-06-01,5\nTotal,5\n", "line 3: 'Total'"),
        ("vis_m" + ",x" * 2000 + "\n1\n", "limit"),
    ],
)
def test_mistakes_name_their_line(read, text, message):
    with pytest.raises(ValueError, match=message):
        read(text)


def test_missing_cells_stay_missing(read):
    rows = read("time,vis_m,cn2\n0,,1e-14\n1,#N/A,\n2,-9999,-\n3,M,NaN\n4,70,1e-15\n")
    np.testing.assert_array_equal(rows["visibility_m"], [np.nan] * 4 + [70])
    assert np.isnan(rows["cn2"]).tolist() == [False, True, True, True, False]


@pytest.mark.parametrize("header", ["log10(Cn2)", "log10_cn2", "Cn2_3m [log10]"])
def test_cn2_as_a_logarithm(read, header):
    np.testing.assert_allclose(read(f"{header}\n-14\n")["cn2"], [1e-14])


def test_a_temperature_is_not_a_time(read):
    rows = read("T_5m,T (°C),T_min,cn2\n16,3,4,1e-14\n25,9,7,2e-14\n")
    assert rows["time_s"].tolist() == [0, 1]


def test_usna_week(shared_data):
    mission = load_mission(shared_data / "cn2/usna_cn2_sm_week1.csv")
    cn2 = mission.rows()["cn2"]
    assert len(cn2) == 1680
    assert mission.duration_s == 7 * 86400 - 360
    expected = [2.39797e-16, 2.95717e-15, 1.37206e-13]
    np.testing.assert_allclose(np.quantile(cn2, [0, 0.5, 1]), expected, rtol=1e-5)


@given(
    st.lists(st.floats(0, 9e4), min_size=1, max_size=5),
    st.sampled_from([",.", ";,", ";.", "\t,", "\t.", "|."]),
    st.sampled_from(["{!r}", "{:.3f}", "{:.6E}", "{:.0f}"]),
)
def test_numbers_are_read_exactly_or_refused_as_ambiguous(read, values, marks, layout):
    cells = [layout.format(value) for value in values]
    lines = [f"{row}{marks[0]}{cell.replace('.', marks[1])}" for row, cell in enumerate(cells)]
    try:
        rows = read("\n".join([f"time{marks[0]}distance_m", *lines]))
    except ValueError as error:
        assert "two ways" in str(error)
    else:
        np.testing.assert_allclose(rows["distance_m"], list(map(float, cells)), atol=1e-12)


@given(
    st.sampled_from(["", "time,vis_m\n", "Date;Time;cn2\n", "cn2\n", "time vis_m\n"]),
    st.lists(st.sampled_from([*'019,;.:-/e\n\n "#', "2021-06-01", "12:30", "True"]), max_size=25),
)
def test_any_text_gives_finite_times_or_a_message(read, header, pieces):
    try:
        rows = read(header + "".join(pieces))
    except ValueError as error:
        assert "log.csv" in str(error)
    else:
        assert np.isfinite(rows["time_s"]).all()
