"""What the combined model is made of."""

DEFAULT_VIEWS: tuple[str, ...] = ("cepstrum/dar:10", "cepstrum/gaussian-full", "texture/mean")
"""Each is STREAM/SPEC: a stream of `audio.streams` and the representation fitted to it."""
