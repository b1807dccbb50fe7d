"""What a test does when a program or the public data is not there."""

import os
from pathlib import Path

import pytest


def missing(reason):
    if os.environ.get("EVALSITE_REQUIRE_PROGRAMS"):
        pytest.fail(reason)
    pytest.skip(reason)


def public_data():
    folder = os.environ.get("EVALSITE_PUBLIC_DATA")
    if not folder:
        pytest.skip("EVALSITE_PUBLIC_DATA does not name a folder of public datasets")
    return Path(folder)
