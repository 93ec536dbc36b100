"""The asv suite: synthetic, seeded and quick."""
