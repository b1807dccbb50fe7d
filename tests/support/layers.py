"""import-linter sees imports, but not a query that a view or a template starts through a record that it was given."""

import sys

from tests.support.paths import ROOT

FRONT_ENDS = ("evalsite/pages/", "evalsite/api/", "evalsite/cli/")
OWNERS = ("evalsite/", "runs/", "gauges/", "tests/")
# A model's property queries on behalf of whoever reads it, and every query passes through the wait for a busy store.
MODELS = ("runs/models/", "gauges/models.py", "gauges/waiting.py")


def refuse_front_end_queries(execute, sql, *arguments):
    """For connection.execute_wrapper."""
    frame = sys._getframe(1)
    while frame:
        file = frame.f_code.co_filename.removeprefix(f"{ROOT}/")
        if file.startswith(OWNERS) and not file.startswith(MODELS):
            assert not file.startswith(FRONT_ENDS), f"{file}:{frame.f_lineno} queries the store: {sql}"
            break
        frame = frame.f_back
    return execute(sql, *arguments)
