"""Protocols, metrics, significance tests and reports."""
