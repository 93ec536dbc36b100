"""What the listening page and the map record about each trial, beside the answer."""

PRACTICE, MAIN, REPEAT, CATCH = PHASES = ("practice", "main", "repeat", "catch")
DESIGN = ("sound", "list", "planned", "expected", "correct")
"""The columns that only a study's table has, before those of `LOG`."""
LOG = ("trial", "phase", "answered_at", "response_time", "consented_at")
"""The last columns of each of the page's tables."""
TOO_QUICK, FAILED_CATCH = "too quick", "failed catch trial"
"""What the log can show to be doubtful about an answer."""
FINGERPRINT = "fingerprint"
"""The column by which the map knows a rated track's audio, wherever its file is."""
CHOICES = ("a", "b", "tie", "skip")
OWN_DURATIONS = ("duration_a", "duration_b")
"""Where they are filled, they take the place of `duration`."""
