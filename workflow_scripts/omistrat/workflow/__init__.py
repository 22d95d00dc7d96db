"""What the rules need: where results lie, whose they are, and whether they are up to date. Imports nothing heavy."""
