"""Survival models and metrics on arrays."""
