import pytest
import torch
from gnuradio.uavfso.modems.learned.layer import Layer, run_layer
from torch import nn


@pytest.mark.parametrize("norm_first", [False, True])
@torch.no_grad()
def test_layer_computes_what_the_stock_decoder_layer_does(norm_first):
    torch.manual_seed(0)
    stock = nn.TransformerDecoderLayer(32, 4, 128, 0.0, batch_first=True, norm_first=norm_first)
    for parameter in stock.parameters():
        parameter += 0.1 * torch.randn_like(parameter)
    ours = Layer(32, 4, 128)
    ours.load_state_dict(stock.state_dict())
    x, memories = torch.randn(2, 7, 16, 32), torch.randn(2, 5, 32)
    expected = torch.stack([stock(x[i], memories[i].expand(7, 5, 32)) for i in range(2)])

    for group in (slice(None), 1):
        found = run_layer(x[group].transpose(-1, -3), ours.fold(memories[group]), 4, norm_first)
        torch.testing.assert_close(found.transpose(-1, -3), expected[group], atol=2e-5, rtol=1e-4)
