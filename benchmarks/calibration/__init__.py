"""How often each claim is wrong, on data where the truth is known."""
