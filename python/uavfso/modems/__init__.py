"""Modems by name: the classical ones, trained models, and users' own classes."""

import importlib
import os
import reprlib

from ..files import PathLike
from .base import Code, CodedModem, Knowledge, Modem
from .classical import CLASSICAL_MODEMS
from .learned import load_model, model_names

__all__ = ["Code", "CodedModem", "Knowledge", "Modem", "ModemSpec", "load_modem", "modem_names"]

ModemSpec = PathLike | Modem


def modem_names() -> list[str]:
    """The built-in modems: classical first, then the shipped models."""
    return [*CLASSICAL_MODEMS, *model_names()]


def load_modem(modem: ModemSpec, engine: str = "auto") -> Modem:
    """Return the modem for a built-in name, a model file, "module:Class" or an instance.

    `engine` chooses how a learned modem runs. Only learned modems import torch.
    """
    if isinstance(modem, Modem):
        return modem
    if not isinstance(modem, str | os.PathLike):
        raise ValueError(f"a modem is a name, a model file or a Modem, not {reprlib.repr(modem)}")
    name = os.fspath(modem)
    if name in CLASSICAL_MODEMS:
        return CLASSICAL_MODEMS[name]()
    if name in model_names() or os.path.isfile(name):
        return load_model(name, engine)
    module, _, attribute = name.partition(":")
    if all(part.isidentifier() for part in [*module.split("."), attribute]):
        return _plug_in(module, attribute)
    raise ValueError(
        f"there is no modem or model file {reprlib.repr(name)}; "
        f"use one of {', '.join(modem_names())}, a model file, or module:Class"
    )


def _plug_in(module: str, attribute: str) -> Modem:
    modem_class = getattr(importlib.import_module(module), attribute, None)
    if not (isinstance(modem_class, type) and issubclass(modem_class, Modem)):
        raise ValueError(f"{module}:{attribute} is not a subclass of uavfso.modems.Modem")
    try:
        return modem_class()
    except TypeError as error:
        raise ValueError(f"cannot make {module}:{attribute} without arguments: {error}") from error
