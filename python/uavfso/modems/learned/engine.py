"""Running the layers for streaming: one compiled layer, with weights as inputs, serves any mask."""

import ctypes
import functools
import hashlib
import os
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import torch
from torch import Tensor

from ... import checks
from . import ENGINES, layer
from .architecture import Architecture
from .autoencoder import Autoencoder
from .layer import LayerWeights, run_layer
from .stack import TransformerBody

LANES = 16
"""Blocks that pass through the compiled layer together: its activations stay near the L1 cache."""

# conda-forge's torch keeps its vector maths in this library, which torch's compiler does not link.
_SLEEF = Path(sys.base_prefix, "lib", "libsleef.so")

Kernel = Callable[[Tensor, LayerWeights], Tensor]


class Engine:
    """Keeps each layer's folded weights until the environment changes."""

    def __init__(self, body: TransformerBody, kernel: Kernel, lanes: int | None):
        self._body, self._kernel, self._lanes = body, kernel, lanes
        self._folded: tuple[list[float], dict[int, LayerWeights]] = ([], {})

    def __call__(self, x: Tensor, environment: Tensor, active: Sequence[int]) -> Tensor:
        if environment.ndim > 1:
            return torch.stack([self(*each, active) for each in zip(x, environment, strict=True)])
        known, weights = self._folded
        if known != environment.tolist():
            _, weights = self._folded = environment.tolist(), {}
        for index in active:
            if index not in weights:
                folded = self._body.fold(index, environment)
                weights[index] = LayerWeights(*(part.contiguous() for part in folded))
        if not active:
            return x
        blocks = x.shape[-1]
        lanes = self._lanes or blocks
        parts = torch.nn.functional.pad(x, (0, -blocks % lanes)).split(lanes, -1)
        outputs = []
        for part in parts:
            for index in active:
                part = self._kernel(part.contiguous(), weights[index])
            outputs.append(part)
        return torch.cat(outputs, -1)[..., :blocks]


def attach_engine(network: Autoencoder, engine: str) -> str:
    """Give the network's Transformers an engine, and return which: eager or compiled."""
    if checks.choice("engine", engine, ENGINES) == "auto":
        engine = checks.choice("UAVFSO_ENGINE", os.environ.get("UAVFSO_ENGINE") or "auto", ENGINES)
    a = network.architecture
    compiled = _compiled_kernel(a, engine) if engine != "eager" and any(a.skippable) else None
    eager = functools.partial(run_layer, heads=a.heads, norm_first=a.norm_first)
    for body in (network.encoder.body, network.decoder.body):
        if isinstance(body, TransformerBody):
            body.engine = Engine(body, compiled, LANES) if compiled else Engine(body, eager, None)
    return "compiled" if compiled else "eager"


@contextmanager
def one_thread() -> Iterator[None]:
    """GNU Radio gives each block a thread and sweeps use processes; torch must add none."""
    before = torch.get_num_threads()
    if before == 1:
        yield
        return
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def _compiled_kernel(architecture: Architecture, engine: str) -> Kernel | None:
    a = architecture
    shape = [str(int(n)) for n in (a.width, a.heads, a.feedforward, a.tokens, a.norm_first)]
    library = _cache_folder() / f"layer-{_fingerprint(shape)}.so"
    command = [sys.executable, "-m", f"{__package__}.compiler", str(library), *shape]
    if engine == "compiled":
        if not library.exists():
            _start_compiler(command, library).wait()
        if not library.exists():
            raise OSError(f"the layer did not compile; see {library.with_suffix('.log')}")
        return _load(library)
    # Whatever goes wrong with the cache or the compiler, eager PyTorch still runs.
    with suppress(OSError):
        if library.exists():
            return _load(library)
        if not library.with_suffix(".failed").exists():
            _start_compiler([*command, "--background"], library)
    return None


def _start_compiler(command: list[str], library: Path) -> "subprocess.Popen[bytes]":
    library.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with library.with_suffix(".log").open("ab") as log:
        return subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            cwd=library.parent,
            env=os.environ | ({"LD_PRELOAD": str(_SLEEF)} if _SLEEF.exists() else {}),
            start_new_session="--background" in command,
        )


def _load(library: Path) -> Kernel:
    if _SLEEF.exists():
        ctypes.CDLL(str(_SLEEF), ctypes.RTLD_GLOBAL)
    try:
        runner = torch._C._aoti.AOTIModelContainerRunnerCpu(str(library), 1)  # type: ignore
    except RuntimeError as error:
        library.unlink()
        raise OSError(f"{library} was damaged and has been removed: {error}") from None
    return lambda x, weights: runner.run([x, *weights])[0]


def _cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").absolute() / "uavfso"


def _fingerprint(shape: list[str]) -> str:
    """The library suits one layer, one torch and one processor; a home folder may see many."""
    sources = [Path(layer.__file__), Path(__file__).with_name("compiler.py")]
    parts = [*shape, str(LANES), torch.__version__, torch.__file__, _processor_flags()]
    return hashlib.sha256(repr([*parts, *map(Path.read_bytes, sources)]).encode()).hexdigest()[:16]


def _processor_flags() -> str:
    with suppress(OSError), open("/proc/cpuinfo") as info:
        return next((line for line in info if line.startswith(("flags", "Features"))), "")
    return torch.backends.cpu.get_cpu_capability()
