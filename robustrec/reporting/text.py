"""Keeps users' text as text. Account ids are written by attackers."""


def printable(text: str) -> str:
    """With control and direction characters spelt out, so that they move no cursor and reverse no line."""
    return "".join(char if char.isprintable() else char.encode("unicode_escape").decode() for char in text)
