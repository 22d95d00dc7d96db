"""Bringing new patients to what a fitted model expects: its scales, its features and its range."""
