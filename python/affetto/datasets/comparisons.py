"""The words in a table of comparisons."""

CHOICES = ("a", "b", "tie", "skip")
OWN_DURATIONS = ("duration_a", "duration_b")
"""Where they are filled, they take the place of `duration`."""
