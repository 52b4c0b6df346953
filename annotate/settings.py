"""All settings follow from MISHEARD_HOME, DATABASE_URL and MISHEARD_URL."""

import os
from datetime import timedelta
from pathlib import Path

from django.utils.csp import CSP

from annotate.hosting import environment

PACKAGES = Path(__file__).resolve().parent.parent
HOME = environment.private_home()
SECRET_KEY = os.environ.get("MISHEARD_SECRET_KEY") or (HOME / "secret_key").read_text()
DEBUG = False

DATABASES = {"default": environment.database(HOME)}
LOCKS = environment.lock_folder(HOME, DATABASES["default"])
TIME_ZONE = "UTC"
USE_I18N = False

INSTALLED_APPS = [
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "axes",
    "annotate",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django.middleware.csp.ContentSecurityPolicyMiddleware",
    "annotate.hosting.middleware.Gate",
    "axes.middleware.AxesMiddleware",
]
ROOT_URLCONF = "annotate.urls"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        # A wheel carries the top-level templates inside the package.
        "DIRS": [PACKAGES / "annotate" / "templates", PACKAGES / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.messages.context_processors.messages",
            ]
        },
    }
]
MESSAGE_STORAGE = "django.contrib.messages.storage.session.SessionStorage"
DATA_UPLOAD_MAX_NUMBER_FIELDS = 2_100  # the most systems times the most questions, and a few

# The public address
_url = environment.public_url()
PUBLIC_ORIGIN = f"{_url.scheme}://{_url.netloc}" if _url else ""
PATH_PREFIX = _url.path if _url else ""
IS_HTTPS = PUBLIC_ORIGIN.startswith("https:")
FORCE_SCRIPT_NAME = PATH_PREFIX or None
ALLOWED_HOSTS = ["127.0.0.1", "localhost", "[::1]"]
if _url:
    ALLOWED_HOSTS.append(_url.netloc.removesuffix(f":{_url.port}"))
    CSRF_TRUSTED_ORIGINS = [PUBLIC_ORIGIN]
SESSION_COOKIE_NAME = "misheard-admin"
SESSION_COOKIE_PATH = CSRF_COOKIE_PATH = f"{PATH_PREFIX}/"
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = IS_HTTPS
SECURE_HSTS_SECONDS = 30 * 24 * 3600 * IS_HTTPS
# HSTS for subdomains, and preloading, would bind hosts that are not ours to decide for.
SILENCED_SYSTEM_CHECKS = ["security.W005", "security.W021"]
CSRF_FAILURE_VIEW = "annotate.hosting.errors.csrf_failure"
SECURE_CSP = {
    "default-src": [CSP.NONE],
    "script-src": [CSP.SELF],
    "style-src": [CSP.SELF],
    "img-src": [CSP.SELF, "data:"],
    "connect-src": [CSP.SELF],
    "form-action": [CSP.SELF],
    "base-uri": [CSP.NONE],
    "frame-ancestors": [CSP.NONE],
}

STATIC_URL = f"{PATH_PREFIX}/static/"
STATICFILES_DIRS = [PACKAGES / "analysis" / "render" / "static"]
WHITENOISE_USE_FINDERS = True  # no collectstatic step

# Admins
LOGIN_URL = LOGOUT_REDIRECT_URL = "sign-in"
LOGIN_REDIRECT_URL = "studies"
AUTHENTICATION_BACKENDS = [
    "axes.backends.AxesStandaloneBackend",
    "django.contrib.auth.backends.ModelBackend",
]
AUTH_PASSWORD_VALIDATORS = [
    {
        "NAME": "django.contrib.auth.password_validation.MinimumLengthValidator",
        "OPTIONS": {"min_length": 12},
    },
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
# One name from one address, for a while. The default locks a whole address for good.
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_FAILURE_LIMIT = 5
AXES_COOLOFF_TIME = timedelta(minutes=10)
AXES_RESET_ON_SUCCESS = True
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
AXES_CLIENT_IP_CALLABLE = "annotate.hosting.middleware.client_address"
AXES_LOCKOUT_CALLABLE = "annotate.hosting.errors.locked_out"

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"without_links": {"()": "annotate.hosting.logs.WithoutLinks"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "without_links"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "django": {"handlers": [], "level": "ERROR"},
        "gunicorn.error": {"handlers": [], "level": "WARNING", "propagate": True},
        "huggingface_hub": {"level": "ERROR"},
        "analysis": {"level": "INFO"},
        "modelrunner": {"level": "INFO"},
        "annotate": {"level": "INFO"},
    },
}
