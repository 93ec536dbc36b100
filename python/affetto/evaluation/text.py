"""Users' names inside our output."""


def printable(text: str) -> str:
    """`text` without the control characters that a terminal would obey and an SVG file may not hold."""
    return "".join(letter if letter.isprintable() else " " for letter in text)
