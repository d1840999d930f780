"""Compile one Transformer layer to a shared library. `engine` runs this in a process of its own."""

import argparse
import fcntl
import os
import shutil
import tempfile
from pathlib import Path

import torch
from torch import Tensor, nn

from ...files import atomic_path
from ...physics.environment import PARAMETERS
from .engine import LANES
from .layer import Layer, LayerWeights, run_layer

_OPTIONS = {
    "cpp.threads": 1,
    "compile_threads": 1,
    "unroll_reductions_threshold": 17,
    "cpp.enable_floating_point_contract_flag": "fast",
}


class _Kernel(nn.Module):
    def __init__(self, heads: int, norm_first: bool):
        super().__init__()
        self.heads, self.norm_first = heads, norm_first

    def forward(self, x: Tensor, *weights: Tensor) -> Tensor:
        return run_layer(x, LayerWeights(*weights), self.heads, self.norm_first).contiguous()


@torch.no_grad()
def compile_layer(
    library: Path, width: int, heads: int, feedforward: int, tokens: int, norm_first: int
) -> None:
    folded = Layer(width, heads, feedforward).fold(torch.zeros(len(PARAMETERS), width))
    inputs = (torch.zeros(width, tokens, LANES), *(part.detach().contiguous() for part in folded))
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["TORCHINDUCTOR_CACHE_DIR"] = scratch
        from torch._inductor import aot_compile, cpu_vec_isa

        if not cpu_vec_isa.pick_vec_isa():
            raise OSError("torch cannot build vector code here; scalar code is slower than none")
        graph = torch.export.export(_Kernel(heads, bool(norm_first)), inputs).module()
        built = aot_compile(graph, inputs, options=dict(_OPTIONS))
        with atomic_path(library) as target:
            shutil.copy(str(built), target)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", type=Path)
    parser.add_argument("shape", type=int, nargs=5)
    parser.add_argument("--background", action="store_true")
    args = parser.parse_args()
    if args.background:
        os.nice(19)
    with args.library.with_suffix(".lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | (fcntl.LOCK_NB if args.background else 0))
        except BlockingIOError:
            return
        if args.library.exists():
            return
        try:
            compile_layer(args.library, *args.shape)
        except Exception:
            args.library.with_suffix(".failed").touch()
            raise


if __name__ == "__main__":
    main()
