"""The config's keys, and how a config is loaded. Imports nothing heavy."""

from omistrat.config.simulation import Simulation

__all__ = ["Simulation"]
