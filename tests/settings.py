"""The product's settings, cut off from whatever workspace and servers the developer's shell names."""

import os

for name in ("WORKSPACE", "DATABASE_URL", "BROKER_URL", "TOKEN", "EXEC_ALLOW", "ALLOWED_HOSTS", "PUBLIC_URL", "DEBUG"):
    os.environ.pop(f"EVALSITE_{name}", None)
os.environ.pop("WHIPPLESCRIPT_EXEC_ALLOW", None)

from evalsite.settings import *  # noqa: E402, F403
from evalsite.settings import DATABASES  # noqa: E402

# Where the database is comes later, from conftest.py.
if os.environ.get("EVALSITE_TEST_DATABASE") == "postgresql":
    DATABASES["default"] |= {"ENGINE": "django.db.backends.postgresql", "NAME": "evalsite", "OPTIONS": {}}
else:
    DATABASES["default"]["OPTIONS"]["init_command"] += "; PRAGMA synchronous=OFF"
