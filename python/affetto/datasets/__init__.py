"""Label tables, and joining them to audio files."""
