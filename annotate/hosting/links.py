"""The addresses that people are sent."""

from urllib.parse import urlsplit

from django.conf import settings

DEFAULT_BIND = "127.0.0.1:8000"
_LAST_BIND = "last_bind"


def remember_bind(bind: str) -> None:
    """So that commands print links with the port that is really served."""
    (settings.HOME / _LAST_BIND).write_text(bind.replace("0.0.0.0", "127.0.0.1"))


def site() -> str:
    if settings.PUBLIC_ORIGIN:
        return settings.PUBLIC_ORIGIN + settings.PATH_PREFIX
    remembered = settings.HOME / _LAST_BIND
    return f"http://{remembered.read_text() if remembered.exists() else DEFAULT_BIND}"


def reach_note() -> str:
    if urlsplit(site()).hostname not in ("127.0.0.1", "localhost", "::1"):
        return ""
    return "Links open only on this machine, until MISHEARD_URL gives a public address."
