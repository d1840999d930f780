"""The Transformer layer: self-attention, cross-attention to the environment, feed-forward.

It computes what `nn.TransformerDecoderLayer` does without dropout, on activations laid out as
[..., feature, token, block]. Every operation then vectorises across blocks, which suits
sequences of 16 tokens far better than many tiny matrix products.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn

_SCORE_LIMIT = 40.0
"""Clipping keeps exp finite without the usual pass to find each softmax's largest score."""


class LayerWeights(NamedTuple):
    """A layer with one environment folded in. Matrices are [..., out, in], biases [..., out]."""

    qkv: Tensor
    query_bias: Tensor
    mix: Tensor
    mix_bias: Tensor
    keys: Tensor
    keys_bias: Tensor
    values: Tensor
    values_bias: Tensor
    expand: Tensor
    expand_bias: Tensor
    reduce: Tensor
    reduce_bias: Tensor
    norm_gains: Tensor
    norm_biases: Tensor


class Layer(nn.Module):
    """The parameters of one layer, under the names that `nn.TransformerDecoderLayer` uses."""

    def __init__(self, width: int, heads: int, feedforward: int):
        super().__init__()
        self.heads = heads
        self.self_attn = nn.MultiheadAttention(width, heads)
        self.multihead_attn = nn.MultiheadAttention(width, heads)
        self.linear1 = nn.Linear(width, feedforward)
        self.linear2 = nn.Linear(feedforward, width)
        self.norm1, self.norm2, self.norm3 = (nn.LayerNorm(width) for _ in range(3))

    def fold(self, memory: Tensor) -> LayerWeights:
        """Turn cross-attention to `memory` [..., token, feature] into two small matrices."""
        cross, split = self.multihead_attn, (self.heads, -1)
        query, key, value = cross.in_proj_weight.chunk(3)
        query_bias, key_bias, value_bias = cross.in_proj_bias.chunk(3)
        keys = nn.functional.linear(memory, key, key_bias).unflatten(-1, split)
        keys = keys * cross.head_dim**-0.5
        values = nn.functional.linear(memory, value, value_bias).unflatten(-1, split)
        output = cross.out_proj.weight.unflatten(1, split)
        norms = (self.norm1, self.norm2, self.norm3)
        # In self-attention a key's bias cancels, and a value's passes straight through.
        own_query_bias, _, own_value_bias = self.self_attn.in_proj_bias.chunk(3)
        return LayerWeights(
            self.self_attn.in_proj_weight,
            own_query_bias,
            self.self_attn.out_proj.weight,
            self.self_attn.out_proj(own_value_bias),
            torch.einsum("...ehd,hdf->...hef", keys, query.unflatten(0, split)).flatten(-3, -2),
            (keys * query_bias.unflatten(0, split)).sum(-1).mT.flatten(-2),
            torch.einsum("...ehd,fhd->...fhe", values, output).flatten(-2),
            cross.out_proj.bias,
            self.linear1.weight,
            self.linear1.bias,
            self.linear2.weight,
            self.linear2.bias,
            torch.stack([norm.weight for norm in norms]),
            torch.stack([norm.bias for norm in norms]),
        )


def linear(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    """An affine map over the features of [..., feature, token, block]."""
    return _product(x, weight) + bias[..., None, None]


def _product(x: Tensor, weight: Tensor) -> Tensor:
    columns = x.flatten(-2)
    if torch.compiler.is_compiling():
        # The compiler fuses these sums into one loop that keeps them in registers, which beats
        # a BLAS call at this size.
        sums = next(count for count in (8, 10, 5, 4, 2, 1) if len(weight) % count == 0)
        product = torch.cat([(rows[..., None] * columns).sum(1) for rows in weight.chunk(sums)])
    else:
        product = weight.expand(*x.shape[:-3], -1, -1) @ columns
    return product.unflatten(-1, x.shape[-2:])


def run_layer(x: Tensor, w: LayerWeights, heads: int, norm_first: bool) -> Tensor:
    for index, step in enumerate((_self_attention, _cross_attention, _feed_forward)):
        gain, bias = w.norm_gains[index], w.norm_biases[index]
        if norm_first:
            x = x + step(_normalise(x, gain, bias), w, heads)
        else:
            x = _normalise(x + step(x, w, heads), gain, bias)
    return x


def _normalise(x: Tensor, gain: Tensor, bias: Tensor) -> Tensor:
    centred = x - x.mean(-3, keepdim=True)
    scale = torch.rsqrt((centred * centred).mean(-3, keepdim=True) + 1e-5)
    return torch.addcmul(bias[:, None, None], centred * scale, gain[:, None, None])


def _self_attention(x: Tensor, w: LayerWeights, heads: int) -> Tensor:
    # Each of q, k and v is [..., head, channel, token, block].
    q, k, v = _product(x, w.qkv).unflatten(-3, (3, heads, -1)).unbind(-5)
    q = q + w.query_bias.view(heads, -1, 1, 1)
    scores = (q.unsqueeze(-2) * k.unsqueeze(-3)).sum(-4) * q.shape[-3] ** -0.5
    shares = scores.clamp(-_SCORE_LIMIT, _SCORE_LIMIT).exp()
    mixed = (shares.unsqueeze(-4) * v.unsqueeze(-3)).sum(-2)
    mixed = mixed * shares.sum(-2).reciprocal().unsqueeze(-3)
    return linear(mixed.flatten(-4, -3), w.mix, w.mix_bias)


def _cross_attention(x: Tensor, w: LayerWeights, heads: int) -> Tensor:
    scores = linear(x, w.keys, w.keys_bias).unflatten(-3, (heads, -1))
    return linear(scores.softmax(-3).flatten(-4, -3), w.values, w.values_bias)


def _feed_forward(x: Tensor, w: LayerWeights, heads: int) -> Tensor:
    return linear(linear(x, w.expand, w.expand_bias).relu(), w.reduce, w.reduce_bias)
