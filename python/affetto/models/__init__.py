"""Fitted pipelines, their file format and the bundled models."""
