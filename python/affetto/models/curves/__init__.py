"""Models of curves: their features, presets and training."""
