"""Model files: safetensors, with one JSON document as metadata."""

import dataclasses
import hashlib
import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch
import torch
from torch import Tensor, nn

from ...files import PathLike, atomic_path
from . import model_path
from .architecture import Architecture, from_table
from .autoencoder import Autoencoder
from .policy import Coverage, Policy

FORMAT = 1
MAX_FILE_BYTES = 256 << 20
MAX_HEADER_BYTES = 1 << 20
_KEY = "uavfso"


@dataclass
class Model:
    name: str
    network: Autoencoder
    policy: Policy | None = None
    record: dict[str, Any] = field(default_factory=dict)
    """How it was made: the recipe, the training time and the device."""
    digest: str | None = None

    @property
    def weights_digest(self) -> str | None:
        """The digest of the first file that held this network. A new policy leaves it as it is."""
        return str(self.record["weights_from"]) if "weights_from" in self.record else self.digest


def write_model(path: PathLike, model: Model) -> None:
    parts = nn.ModuleDict({"network": model.network})
    document = {"architecture": dataclasses.asdict(model.network.architecture)}
    if model.policy:
        parts["policy"] = model.policy
        document["policy"] = dataclasses.asdict(model.policy.coverage)
    write_tensors(path, parts.state_dict(), {**document, "record": model.record})


def read_model(model: PathLike) -> Model:
    path = model_path(model)
    tensors, document = read_tensors(path)
    try:
        architecture = from_table(Architecture, document.get("architecture"), "architecture")
        record = document.get("record", {})
        if not isinstance(record, dict):
            raise ValueError("record must be a table")
        # Building a network draws from torch's generator, which belongs to the caller.
        with torch.random.fork_rng(devices=[]):
            network, policy = Autoencoder(architecture), None
            parts = nn.ModuleDict({"network": network})
            if "policy" in document:
                coverage = from_table(Coverage, document["policy"], "policy")
                parts["policy"] = policy = Policy(architecture, coverage)
        load_weights(parts, tensors)
    except ValueError as error:
        raise ValueError(f"{path} is not a usable model: {error}") from None
    return Model(path.stem, network, policy, record, hashlib.sha256(path.read_bytes()).hexdigest())


def load_weights(module: nn.Module, tensors: dict[str, Tensor]) -> None:
    expected = module.state_dict()
    for name in sorted(expected.keys() | tensors.keys()):
        if name not in expected or name not in tensors:
            raise ValueError(f"the weights do not fit the architecture at {name[:80]}")
        found = tensors[name]
        if (found.shape, found.dtype) != (expected[name].shape, expected[name].dtype):
            raise ValueError(f"{name} has the wrong shape or type for the architecture")
        if not found.isfinite().all():
            raise ValueError(f"{name} holds NaN or infinity")
    module.load_state_dict(tensors)


def write_tensors(path: PathLike, tensors: dict[str, Tensor], document: dict[str, Any]) -> None:
    plain = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    metadata = {_KEY: json.dumps({"format": FORMAT, **document})}
    with atomic_path(path) as scratch:
        scratch.write_bytes(safetensors.torch.save(plain, metadata))


def read_tensors(path: Path) -> tuple[dict[str, Tensor], dict[str, Any]]:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise ValueError(
            f"{path} is too large for a model: the limit is {MAX_FILE_BYTES >> 20} MiB"
        )
    content = path.read_bytes()
    header_bytes = int.from_bytes(content[:8], "little")
    try:
        if header_bytes > MAX_HEADER_BYTES:
            raise ValueError(f"its header is over {MAX_HEADER_BYTES >> 20} MiB")
        tensors = safetensors.torch.load(content)
        document = json.loads(json.loads(content[8 : 8 + header_bytes])["__metadata__"][_KEY])
        version = document["format"]
    except (safetensors.SafetensorError, ValueError, RuntimeError) as error:
        raise ValueError(f"{path} is damaged, or is not a model file: {error}") from None
    except (KeyError, TypeError):
        raise ValueError(f"{path} is a safetensors file, but not a uavfso model") from None
    if version != FORMAT:
        raise ValueError(f"{path} has model format {version!r:.20}; this version reads {FORMAT}")
    return tensors, document
