"""Environments from flight logs, live telemetry, weather reports and tables."""

from .flight import FlightModel
from .mission import Mission
from .sources import load_mission

__all__ = ["FlightModel", "Mission", "load_mission"]
