"""The network that training, sweeps and flowgraphs all run."""

import torch
from torch import Tensor, nn

from ..trellis import TrellisCode
from . import features
from .architecture import Architecture
from .stack import Mask, Stack

_CODE_LOGIT = 4.0
"""How firmly the code's chips are set before the encoder's layers adjust them."""


class Autoencoder(nn.Module):
    """Signals are [..., row, item]; `environment` is [..., 5], from `environment_features`.

    With a code, the network shapes the code's chips and recovers an LLR for each, which the
    trellis then decodes. Without one it maps bits to chips and back by itself. Either way its
    own inputs and outputs are called symbols.
    """

    def __init__(self, architecture: Architecture):
        super().__init__()
        a = self.architecture = architecture
        self.code = TrellisCode(a.polynomials, a.block_bits) if a.polynomials else None
        symbols = a.chips_per_token if self.code else a.bits_per_token
        channels, terms = (1, 1) if a.raw_input else features.feature_counts(a.gains)
        terms = terms if self.code else 1
        self.encoder = Stack(a, a.encoder_layers, (1, symbols), (1, a.chips_per_token))
        self.decoder = Stack(a, a.decoder_layers, (channels, a.chips_per_token), (terms, symbols))
        if not a.raw_input:
            self.row_reader = nn.Sequential(
                nn.Linear(features.ROW_FEATURES, 64),
                nn.SiLU(),
                nn.Linear(64, 64),
                nn.SiLU(),
                nn.Linear(64, a.width + terms),
            )
        if self.code:
            for stack in (self.encoder, self.decoder):
                nn.init.zeros_(stack.head.weight)
                nn.init.zeros_(stack.head.bias)
            if a.gains:
                # Start from the textbook LLR, which is the first term.
                nn.init.ones_(self.decoder.head.bias[:symbols])

    def transmit(self, symbols: Tensor, environment: Tensor, mask: Mask = None) -> Tensor:
        """Symbols of 0 and 1 -> chips in [0, 1]."""
        if self.code and (not self.architecture.encoder_layers or mask is not None and not mask):
            return symbols
        signs = 2 * symbols - 1
        logits = self.encoder(signs.mT.unsqueeze(-3), environment, mask).squeeze(-3).mT
        if self.code:
            logits = logits + _CODE_LOGIT * signs
        chips = torch.sigmoid(logits)
        if self.architecture.binary:
            # Straight-through: on or off going forward, the sigmoid's slope going back.
            return (logits > 0).to(chips.dtype) + (chips - chips.detach())
        chips = _dim_to_half(chips)
        # A raw-input decoder that is told nothing takes its gain from a mean of exactly 0.5.
        return 1 - _dim_to_half(1 - chips) if self.architecture.raw_input else chips

    def receive(
        self,
        chips: Tensor,
        environment: Tensor,
        mask: Mask = None,
        noise_sigma: Tensor | None = None,
        gains: Tensor | None = None,
    ) -> Tensor:
        """Chips -> an LLR for each symbol. Differentiable. `noise_sigma` is [..., 1, 1]."""
        chips = chips.mT.contiguous()
        if self.architecture.raw_input:
            return self.decoder(chips.unsqueeze(-3), environment, mask).squeeze(-3).mT
        if gains is None:
            seen = features.without_gains(chips, noise_sigma)
        else:
            seen = features.with_gains(chips, gains.mT.contiguous(), noise_sigma)
        summary = self.row_reader(seen.row.mT).mT
        context, row_terms = summary.tensor_split([self.architecture.width], -2)
        terms = self.decoder(seen.chip, environment, mask, context) + row_terms.unsqueeze(-2)
        return (terms * seen.basis if self.code else terms).sum(-3).mT


def _dim_to_half(chips: Tensor) -> Tensor:
    """Scale down each block whose mean is over 0.5."""
    return chips * (0.5 / chips.mean(-1, keepdim=True).clamp(min=0.5))
