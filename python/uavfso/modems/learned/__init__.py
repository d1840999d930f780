"""Learned modems: the network, its files, and the controller that chooses its layers.

Importing this package does not load torch; loading a model does.
"""

import os
from pathlib import Path

from ...files import PathLike
from ..base import Modem

MODELS = Path(__file__).parents[2] / "models"
ENGINES = ("auto", "eager", "compiled")


def model_names() -> list[str]:
    return sorted(path.stem for path in MODELS.glob("*.safetensors"))


def model_path(model: PathLike) -> Path:
    """The file of a shipped model's name, or of a path."""
    if not isinstance(model, str | os.PathLike):
        raise ValueError(f"model must be a name or a path, not {type(model).__name__}")
    if model in model_names():
        return MODELS / f"{model}.safetensors"
    if not os.path.isfile(model):
        raise ValueError(f"model {model} is neither a file nor one of {', '.join(model_names())}")
    return Path(model)


def load_model(model: PathLike = "default", engine: str = "auto") -> Modem:
    """A shipped model or a model file, as a modem.

    `engine` is `eager`, `compiled` (wait for the compiler if need be) or `auto` (compiled when
    that is ready, and otherwise eager while it compiles for the next run).
    """
    from .modem import modem_for
    from .storage import read_model

    return modem_for(read_model(model), engine)
