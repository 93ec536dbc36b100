"""Affetto beside the fastest alternative, in one run: `python -m benchmarks.races`."""
