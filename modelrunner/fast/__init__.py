"""Packed attention, and faster operators for CPUs."""

import os


def is_on() -> bool:
    """MISHEARD_PLAIN=1 leaves the work to torch and transformers, to rule our own code out."""
    return os.environ.get("MISHEARD_PLAIN", "0") in ("", "0")
