"""Gram matrices and neighbours on an NVIDIA GPU. Nothing here is imported unless `device="cuda"` is asked for."""
