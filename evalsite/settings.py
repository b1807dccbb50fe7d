"""Django's settings. All that an operator may change comes from the environment."""

import os
import secrets
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import dj_database_url

from evalsite import __version__
from gauges.core.errors import Refused


def _folder_of(package: str) -> Path:
    """Found without importing it: commands read these settings too, and ninja or plotly would slow their start."""
    spec = find_spec(package)
    assert spec and spec.origin, f"{package} is not installed"
    return Path(spec.origin).parent


def _database_at(url: str) -> dict[str, Any]:
    """The refusal leaves the URL out, since it may hold a password."""
    with suppress(ValueError):
        parsed: dict[str, Any] = dict(dj_database_url.parse(url))
        if parsed["ENGINE"] == "django.db.backends.postgresql":
            return parsed | {"OPTIONS": {"connect_timeout": 10} | parsed.get("OPTIONS", {})}
        if parsed["ENGINE"] == "django.db.backends.sqlite3" and parsed["NAME"] not in ("", ":memory:"):
            return parsed
    raise Refused("EVALSITE_DATABASE_URL must look like postgresql://USER:PASSWORD@HOST:5432/NAME or sqlite:////PATH.")


VERSION = __version__
PACKAGE = Path(__file__).resolve().parent
WORKSPACE = Path(os.environ.get("EVALSITE_WORKSPACE") or ".").expanduser().resolve()
STATE = WORKSPACE / ".evalsite"

# It signs nothing but one-off notices, so it need not outlive the process.
SECRET_KEY = secrets.token_urlsafe(32)
DEBUG = False
INSTALLED_APPS = ["gauges", "runs"]
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
USE_I18N = False
USE_TZ = True
TIME_ZONE = "UTC"

database: dict[str, Any] = {"ENGINE": "django.db.backends.sqlite3", "NAME": STATE / "evalsite.sqlite3"}
if url := os.environ.get("EVALSITE_DATABASE_URL"):
    database = _database_at(url)
database |= {"CONN_MAX_AGE": None, "CONN_HEALTH_CHECKS": True}
if database["ENGINE"].endswith("sqlite3"):
    # A deferred transaction that starts to write fails at once if another writer got in first.
    database["OPTIONS"] = {
        "transaction_mode": "IMMEDIATE",
        "timeout": 30,
        "init_command": f"PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA journal_size_limit={16 * 2**20}",
    }
DATABASES = {"default": database}

BROKER_URL = os.environ.get("EVALSITE_BROKER_URL") or None

# The web server and the workers set up their own logging. Django's would load its mail and debug pages.
LOGGING_CONFIG = None

ROOT_URLCONF = "evalsite.urls"
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "evalsite.failures.limit_waiting",
    "evalsite.access.check_host",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "evalsite.access.require_token",
    "evalsite.routing.choose_urls",
    "django.middleware.common.CommonMiddleware",
    "evalsite.access.CsrfUnlessBearer",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "evalsite.pages.middleware.PageMiddleware",
]
MESSAGE_STORAGE = "django.contrib.messages.storage.cookie.CookieStorage"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [
            PACKAGE / "templates" if (PACKAGE / "templates").is_dir() else PACKAGE.parent / "templates",
            _folder_of("ninja") / "templates",
        ],
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.messages.context_processors.messages",
                "evalsite.pages.workspace.shell",
            ],
            "builtins": [
                f"evalsite.pages.tags.{name}"
                for name in "advice badges charts controls readings standings steps terms texts".split()  # noqa: SIM905
            ],
            "libraries": {"django_htmx": "django_htmx.templatetags.django_htmx"},
        },
    }
]

STATIC_URL = "/static/"
STATICFILES_DIRS = [
    PACKAGE / "static",
    _folder_of("django_htmx") / "static",
    _folder_of("ninja") / "static",
    ("plotly", _folder_of("plotly") / "package_data"),
]
WHITENOISE_USE_FINDERS = True
WHITENOISE_AUTOREFRESH = bool(os.environ.get("EVALSITE_DEBUG"))
WHITENOISE_ALLOW_ALL_ORIGINS = False

# Plotly and htmx write styles into the page, and Plotly draws its image export through a blob.
CONTENT_SECURITY_POLICY = (
    "default-src 'self'; script-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:; "
    "object-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
)
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]"]
ALLOWED_HOSTS += os.environ.get("EVALSITE_ALLOWED_HOSTS", "").replace(",", " ").split()
PUBLIC_URL = os.environ.get("EVALSITE_PUBLIC_URL", "").rstrip("/")
if PUBLIC_URL:
    ALLOWED_HOSTS.append(urlsplit(PUBLIC_URL).hostname or PUBLIC_URL)
    CSRF_TRUSTED_ORIGINS = [PUBLIC_URL]
CSRF_COOKIE_NAME = "evalsite-csrf"
CSRF_COOKIE_SECURE = PUBLIC_URL.startswith("https:")
CSRF_FAILURE_VIEW = "evalsite.failures.csrf_failure"

# A request with a file in it goes to disk. Any other is held in memory, so its limit is lower.
MAX_UPLOAD_SIZE = 4 * 2**30
DATA_UPLOAD_MAX_MEMORY_SIZE = 64 * 2**20
DATA_UPLOAD_MAX_NUMBER_FIELDS = 20_000
