"""Messages in any of the forms that stock blocks send, read into checked values."""

import json
import reprlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pmt

from .. import checks
from ..physics.environment import check_parameters

MAX_JSON_BYTES = 1 << 16
LAYER_KEYS = ("encoder_layers", "decoder_layers")

Pmt = Any


def to_pmt(value: Any) -> Pmt:
    """Like `pmt.to_pmt`, which refuses NumPy scalars."""
    if isinstance(value, Mapping):
        message = pmt.make_dict()
        for key, item in value.items():
            message = pmt.dict_add(message, pmt.intern(key), to_pmt(item))
        return message
    return pmt.to_pmt(value.item() if isinstance(value, np.generic) else value)


def _from_json(text: bytes) -> Any:
    if len(text) > MAX_JSON_BYTES:
        raise ValueError(f"the JSON is over the limit of {MAX_JSON_BYTES} bytes")
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"the PDU does not hold JSON: {error}") from None


def to_dict(message: Pmt) -> dict[str, Any]:
    """From a dict, a (name, value) pair, or a PDU that holds a JSON object."""
    # The order matters: a PDU and a dict are both pairs, and nil passes as a dict.
    is_pair = pmt.is_pair(message)
    if is_pair and pmt.is_dict(pmt.car(message)) and pmt.is_u8vector(pmt.cdr(message)):
        values = _from_json(bytes(pmt.u8vector_elements(pmt.cdr(message))))
    elif is_pair and pmt.is_symbol(pmt.car(message)):
        values = {pmt.symbol_to_string(pmt.car(message)): pmt.to_python(pmt.cdr(message))}
    else:
        values = pmt.to_python(message)
    if not isinstance(values, dict) or not values:
        raise ValueError(
            f"expected a dict, a (name, value) pair or JSON in a PDU, not {reprlib.repr(values)}"
        )
    return values


def _layers(name: str, value: Any) -> tuple[int, ...]:
    if not isinstance(value, list | tuple | np.ndarray):
        raise ValueError(f"{name} must be a list of layer indices, not {reprlib.repr(value)}")
    return tuple(sorted({checks.integer(f"an index in {name}", index, 0, 255) for index in value}))


@dataclass(frozen=True)
class Update:
    """An `env` or `config` message."""

    environment: dict[str, float] = field(default_factory=dict)
    snr_db: float | None = None
    sample: int | None = None
    """Where in the stream it applies. None: on arrival."""
    layers: dict[str, tuple[int, ...]] = field(default_factory=dict)

    @classmethod
    def read(cls, values: Mapping[str, Any], with_layers: bool = False) -> "Update":
        values = dict(values)
        values.pop("status", None)  # a sender's remarks, meant for displays
        snr_db, sample = values.pop("snr_db", None), values.pop("sample", None)
        named = [key for key in LAYER_KEYS if with_layers and key in values]
        layers = {key: _layers(key, values.pop(key)) for key in named}
        return cls(
            check_parameters(values),
            None if snr_db is None else checks.snr_db(snr_db),
            None if sample is None else checks.integer("sample", sample, 0, 2**63 - 1),
            layers,
        )
