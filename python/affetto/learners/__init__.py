"""Learners on kernels and feature tables."""
