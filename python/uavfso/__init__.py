"""UAV free-space optical links for GNU Radio.

Names load on first use, so that GNU Radio Companion and the channel start without torch.
"""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

_BLOCKS = (
    "ae_decoder",
    "ae_encoder",
    "ber_sink",
    "channel",
    "dqn_controller",
    "environment_source",
    "link_rx",
    "link_tx",
    "prbs_source",
)
_HOMES = {name: f".blocks.{name}" for name in _BLOCKS} | {
    "malaga_source": "._blocks",
    "Channel": ".physics.channel",
    "Environment": ".physics.environment",
    "FrontEnd": ".physics.front_end",
    "GainTrace": ".physics.trace",
    "gain_distribution": ".physics.theory",
    "link_budget": ".physics.budget",
    "load_scenario": ".physics.scenario",
    "malaga_gains": ".physics.malaga",
    "Knowledge": ".modems.base",
    "Modem": ".modems.base",
    "load_modem": ".modems",
    "load_mission": ".telemetry",
}
__all__ = sorted(_HOMES)

# Without this a broken install would show only when a flowgraph is built.
import_module("._kernels", __name__)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name], __name__), name)


def __dir__() -> list[str]:
    return __all__
