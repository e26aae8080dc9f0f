"""The datasets that were published as recordings, though their rows appear to be generated."""

GENERATED = ("smarthome", "smarthome-separate")


def is_generated(source: str) -> bool:
    """Tell whether this name loads one of them. A user's folder goes by its path, and is none."""
    return source.strip().lower() in GENERATED
