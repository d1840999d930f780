import copy
import pickle

import pytest
import safetensors.torch
import torch
from gnuradio.uavfso.modems.learned import model_path
from gnuradio.uavfso.modems.learned.storage import (
    read_model,
    read_tensors,
    write_model,
    write_tensors,
)
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

TENSORS, DOCUMENT = read_tensors(model_path("default"))
FIELDS = [(part, key) for part in ("architecture", "policy") for key in DOCUMENT[part]]
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=5) | st.dictionaries(st.text(max_size=3), inner),
    max_leaves=6,
)


def test_a_model_survives_writing_and_leaves_torchs_generator_alone(tmp_path):
    state = torch.get_rng_state()
    original = read_model("default")
    write_model(tmp_path / "copy.safetensors", original)
    assert read_model(tmp_path / "copy.safetensors").digest == original.digest
    assert torch.equal(state, torch.get_rng_state())


@pytest.mark.parametrize(
    "content",
    [
        b"",
        model_path("default").read_bytes()[:-9],
        pickle.dumps({"weights": [1.0]}),
        (1 << 60).to_bytes(8, "little") + b"{}",
        safetensors.torch.save({"x": torch.zeros(1)}),
    ],
    ids=["empty", "cut short", "pickle", "huge header", "another program's"],
)
def test_a_file_that_is_no_model_is_refused(tmp_path, content):
    (tmp_path / "bad").write_bytes(content)
    with pytest.raises(ValueError, match="not a (uavfso )?model"):
        read_model(tmp_path / "bad")


@pytest.mark.parametrize(
    ("tensors", "document", "cause"),
    [
        ({}, {"format": 2}, "format 2"),
        ({}, {"architecture": {"width": 10**9}}, "width"),
        ({"network.decoder.head.bias": torch.full((40,), torch.nan)}, {}, "NaN"),
        ({"network.decoder.head.bias": torch.zeros(3)}, {}, "wrong shape"),
        ({"extra": torch.zeros(3)}, {}, "do not fit"),
    ],
)
def test_damage_is_named(tmp_path, tensors, document, cause):
    write_tensors(tmp_path / "bad", TENSORS | tensors, DOCUMENT | document)
    with pytest.raises(ValueError, match=cause):
        read_model(tmp_path / "bad")


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow])
@given(st.sampled_from(FIELDS), JSON)
def test_any_metadata_loads_or_is_refused_cleanly(tmp_path, field, value):
    document = copy.deepcopy(DOCUMENT)
    document[field[0]][field[1]] = value
    write_tensors(tmp_path / "odd", TENSORS, document)
    try:
        assert read_model(tmp_path / "odd").network.architecture.block_chips > 0
    except ValueError as error:
        assert "not a usable model" in str(error)
