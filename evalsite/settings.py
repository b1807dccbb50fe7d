"""Django's settings. All that an operator may change comes from the environment."""

import os
import secrets
from pathlib import Path
from typing import Any

import dj_database_url

from evalsite import __version__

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
    database = dict(dj_database_url.parse(url))
database |= {"CONN_MAX_AGE": None, "CONN_HEALTH_CHECKS": True}
if database["ENGINE"].endswith("sqlite3"):
    # A deferred transaction that starts to write fails at once if another writer got in first.
    database["OPTIONS"] = {
        "transaction_mode": "IMMEDIATE",
        "timeout": 30,
        "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL",
    }
DATABASES = {"default": database}
