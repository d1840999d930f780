"""One end of an autoencoder: tokens are embedded, pass a body of layers, and are read out."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn

from ...physics.environment import PARAMETERS
from .architecture import Architecture
from .layer import Layer, LayerWeights, linear, run_layer

Mask = Sequence[int] | None
"""The active layers. None: all of them."""


class TransformerBody(nn.Module):
    def __init__(self, architecture: Architecture, depth: int):
        super().__init__()
        a = self.architecture = architecture
        self.positions = nn.Parameter(0.1 * torch.randn(a.width, a.tokens, 1))
        # A token for each parameter: over a single key, attention would be a constant.
        self.environment_slope = nn.Parameter(0.5 * torch.randn(len(PARAMETERS), a.width))
        self.environment_offset = nn.Parameter(0.5 * torch.randn(len(PARAMETERS), a.width))
        self.layers = nn.ModuleList(Layer(a.width, a.heads, a.feedforward) for _ in range(depth))
        self.engine: Callable[[Tensor, Tensor, Sequence[int]], Tensor] | None = None
        """Runs the layers in place of `forward` when no gradient is needed."""

    def fold(self, index: int, environment: Tensor) -> LayerWeights:
        told = environment * self.architecture.environment
        memory = torch.tanh(told[..., None] * self.environment_slope + self.environment_offset)
        layer = self.layers[index]
        assert isinstance(layer, Layer)
        return layer.fold(memory)

    def forward(self, x: Tensor, environment: Tensor, mask: Mask) -> Tensor:
        a = self.architecture
        active = range(len(self.layers)) if mask is None else mask
        x = x + self.positions
        if self.engine and torch.is_inference_mode_enabled():
            return self.engine(x, environment, active)
        for index in active:
            x = run_layer(x, self.fold(index, environment), a.heads, a.norm_first)
        return x


class PlainBody(nn.Module):
    """The baselines: residual layers on each token alone (dense) or on three in a row (conv)."""

    def __init__(self, architecture: Architecture, depth: int):
        super().__init__()
        self.shifts = (-1, 0, 1) if architecture.body == "conv" else (0,)
        width, hidden = architecture.width, architecture.feedforward
        self.expand = nn.ModuleList(
            nn.Linear(width * len(self.shifts), hidden) for _ in range(depth)
        )
        self.reduce = nn.ModuleList(nn.Linear(hidden, width) for _ in range(depth))

    def forward(self, x: Tensor, environment: Tensor, mask: Mask) -> Tensor:
        for expand, reduce in zip(self.expand, self.reduce, strict=True):
            window = torch.cat([x.roll(shift, -2) for shift in self.shifts], -3)
            x = x + _apply(reduce, _apply(expand, window).relu())
        return x


class Stack(nn.Module):
    def __init__(
        self,
        architecture: Architecture,
        depth: int,
        inputs: tuple[int, int],
        outputs: tuple[int, int],
    ):
        """`inputs` and `outputs` are each (channels, items a token)."""
        super().__init__()
        a = self.architecture = architecture
        self.step, self.channels = inputs[1], outputs[0]
        self.embed = nn.Linear(inputs[0] * (self.step + 2 * a.halo), a.width)
        self.body = (TransformerBody if a.body == "transformer" else PlainBody)(a, depth)
        self.head = nn.Linear(a.width, outputs[0] * outputs[1])

    def forward(
        self, items: Tensor, environment: Tensor, mask: Mask, context: Tensor | None = None
    ) -> Tensor:
        """[..., channel, item, row] in and out. `context` is [..., width, row]."""
        a, rows = self.architecture, items.shape[-1]
        padded = nn.functional.pad(items, (0, 0, a.halo, a.halo))
        windows = padded.unfold(-2, self.step + 2 * a.halo, self.step).unflatten(-3, (-1, a.tokens))
        # c: channel, s: span of attention, t: token, r: row, i: item in the token.
        tokens = torch.einsum("...cstri->...citsr", windows).flatten(-2).flatten(-4, -3)
        x = _apply(self.embed, tokens)
        if context is not None:
            x = (x.unflatten(-1, (-1, rows)) + context[..., None, None, :]).flatten(-2)
        x = _apply(self.head, self.body(x, environment, mask))
        x = x.unflatten(-3, (self.channels, -1)).unflatten(-1, (-1, rows))
        return torch.einsum("...citsr->...cstir", x).flatten(-4, -2)


def _apply(module: nn.Module, x: Tensor) -> Tensor:
    assert isinstance(module, nn.Linear)
    return linear(x, module.weight, module.bias)
