"""The descriptors of the Beatsens paper, after MIRtoolbox's definitions, and their window statistics."""
