"""The WSGI application."""

import os
import warnings
from collections.abc import Iterable
from typing import Any

from django.conf import settings
from django.core.wsgi import get_wsgi_application

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "annotate.settings")
warnings.filterwarnings("ignore", "No directory at")  # static files are served from the packages
_django = get_wsgi_application()


def application(environ: dict[str, Any], start_response: Any) -> Iterable[bytes]:
    """Proxies differ in whether they pass on the path prefix and the scheme; we know both."""
    if environ["PATH_INFO"].startswith(f"{settings.PATH_PREFIX}/"):
        environ["PATH_INFO"] = environ["PATH_INFO"].removeprefix(settings.PATH_PREFIX)
    if settings.IS_HTTPS and environ.get("HTTP_X_FORWARDED_PROTO") != "http":
        environ["wsgi.url_scheme"] = "https"
    return _django(environ, start_response)
