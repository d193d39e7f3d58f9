"""What the servers of the native protocols share in writing a reply."""

import json


def pieces(text, size=16):
    return [text[start : start + size] for start in range(0, len(text), size)]


def object_in(arguments):
    """The arguments of a call, or None if they are not a whole JSON object."""
    try:
        value = json.loads(arguments or "{}")
    except ValueError:
        return None
    return value if isinstance(value, dict) else None
