"""Evaluating curves beside controls that ignore the audio."""
