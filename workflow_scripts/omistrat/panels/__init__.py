"""Choosing marker panels and evaluating them on held-out patients."""
