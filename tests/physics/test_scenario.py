import json

import numpy as np
import pytest
from gnuradio import uavfso
from gnuradio.uavfso.physics.environment import LIMITS
from gnuradio.uavfso.physics.scenario import BUILT_IN
from hypothesis import given
from hypothesis import strategies as st

FULL = uavfso.load_scenario({"base": "led", "slant": {}}).as_dict()
TABLES = {name: table for name, table in FULL.items() if isinstance(table, dict)}


def load_text(tmp_path, text, encoding="utf-8"):
    path = tmp_path / "mine.toml"
    path.write_text(text, encoding)
    return uavfso.load_scenario(path)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_file_changes_only_what_it_names(tmp_path, encoding):
    scenario = load_text(
        tmp_path, 'base = "uav"\r\n[optics]\r\nwavelength_m = 850e-9\r\n', encoding
    )
    assert (scenario.name, scenario.optics.wavelength_m) == ("mine", 850e-9)
    assert scenario.electronics == uavfso.load_scenario("uav").electronics


@pytest.mark.parametrize(
    "text, message",
    [
        (
            "[optics]\nwavelength = 1550",
            r"\[optics\] unknown key 'wavelength'; expected wavelength_m",
        ),
        ("[optics]\nwavelength_m = 1550", r"wavelength_m must be a number from 1e-07 to 0.0001"),
        ('[nominal]\ndistance_m = "3 km"', r"\[nominal\] distance_m must be a number"),
        ('[turbulence]\nmodel = "rician"', "model must be one of malaga"),
        ('base = "uav"\n[turbulence]\nalpha = 3', 'alpha has no effect with model = "cn2"'),
        ("[turbulence]\nb0 = 0\nomega = 0", "no received power"),
        ("[jitter]\npointing_bias_m = 0.1", "pointing_bias_m must be a list of two"),
        ("[ranges]\ndistance_m = [5000, 1000]", r"distance_m must be \[lowest, highest\]"),
        ("[factors]\npointing = 0", "pointing must be true or false"),
        ("[optic]", "must be one of .*optics.*not 'optic'"),
        ("optics = 3", "must be a table"),
        ("format = 2", "format"),
        ("[optics", "mine.toml"),
        ("\n", "sets nothing"),
        ("#" * 70_000, "limit"),
    ],
    ids=lambda value: value[:30],
)
def test_mistakes_are_named(tmp_path, text, message):
    with pytest.raises(ValueError, match=message):
        load_text(tmp_path, text)


@pytest.mark.parametrize("name", BUILT_IN)
def test_recorded_scenario_loads_back(name):
    scenario = uavfso.load_scenario(name)
    assert (
        uavfso.load_scenario(json.loads(json.dumps(scenario.as_dict(), allow_nan=False)))
        == scenario
    )


VALUES = st.recursive(
    st.floats() | st.floats(0, 2) | st.integers() | st.booleans() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=3),
    max_leaves=3,
)


@given(st.data())
def test_any_table_is_refused_or_gives_finite_samples(data):
    name = data.draw(st.sampled_from(sorted(TABLES)))
    table = data.draw(st.dictionaries(st.sampled_from(sorted(TABLES[name])), VALUES, max_size=2))
    try:
        scenario = uavfso.load_scenario({name: table})
    except ValueError as error:
        assert name in str(error)
    else:
        assert np.isfinite(uavfso.Channel(scenario, seed=0)(np.ones(300))).all()


@given(
    st.sampled_from(["paper", "uav"]),
    st.sampled_from(["iid", "correlated"]),
    st.fixed_dictionaries({}, optional={name: st.floats(*span) for name, span in LIMITS.items()}),
)
def test_any_environment_gives_finite_samples(scenario, fading, environment):
    channel = uavfso.Channel(scenario, environment, fading=fading, seed=0)
    assert np.isfinite(channel(np.ones(300))).all()
    channel.update(channel.scenario.nominal)
    assert np.isfinite(channel(np.ones(300))).all()
