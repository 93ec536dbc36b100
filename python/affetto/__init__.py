"""Valence and arousal of music, and probability product kernels between time series.

The public names are listed in `__init__.pyi`. Each is imported on first use, so that scoring and
`--help` do not pay for scikit-learn.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
