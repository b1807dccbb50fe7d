"""What a command loads and keeps to itself, and the store that the first one makes."""

import re

from tests.support.commands import jsonl

HEAVY = {"aiohttp", "celery", "genai_prices", "jsonschema", "ninja", "openpyxl", "plotly", "redis", "rich", "yaml"}
CONFIG = """
[programs.threads]
python = "program:threads"

[metrics.same.v1]
candidate = "output"
reference = "reference.answer"
weights = { exact_match = 1 }
"""


def test_a_plain_eval_loads_no_heavy_library_and_leaves_the_programs_threads_alone(cli):
    cli.env.pop("OPENBLAS_NUM_THREADS", None)
    cli.write("evalsite.toml", CONFIG)
    cli.write("program.py", "import os\ndef threads(text):\n    return os.getenv('OPENBLAS_NUM_THREADS', 'unset')\n")
    cli.write("cases.jsonl", jsonl([{"text": "how many?", "answer": "unset"}]))
    cli("import", "cases.jsonl", "--name", "cases", "--input", "text", "--reference", "answer", code=0)

    asked = ("eval", "threads", "--dataset", "cases", "--metric", "same@v1", "--json")
    lines = cli(*asked, env={"PYTHONPROFILEIMPORTTIME": "1"}, code=0).stderr.splitlines()

    loaded = {line.rpartition("|")[2].strip() for line in lines}
    assert "runs.work.drain" in loaded
    assert not loaded & (HEAVY | {"django.db.migrations", "evalsite.api", "evalsite.pages", "scipy.stats"})
    assert cli.query("SELECT output FROM runs_run") == [('"unset"',)]


def test_a_new_store_is_the_one_that_the_migrations_make(new_cli):
    made, migrated = (new_cli(postgresql=False, unused=unused) for unused in (False, True))
    (migrated.path / ".evalsite").mkdir()
    migrated.tool("python", "-m", "django", "migrate", "--settings", "evalsite.settings", "--skip-checks", code=0)

    def schema(cli):
        """A column that was added later stands last in its table."""
        found = cli.query("SELECT name, sql FROM sqlite_master WHERE sql IS NOT NULL")
        return {name: sorted(re.split(r", | \(|\)", sql)) for name, sql in found}

    assert "runs_run" in schema(made) and schema(made) == schema(migrated)
    recorded = "SELECT app, name FROM django_migrations ORDER BY 1, 2"
    assert made.query(recorded) == migrated.query(recorded)
    tables = migrated.query("SELECT name FROM sqlite_master WHERE type = 'table' AND name GLOB '[gr]*s_*'")
    seeded = [name for (name,) in tables if migrated.query(f"SELECT 1 FROM {name}")]
    assert ("runs_counter",) in tables and not seeded, "a new store would lack the rows that a migration adds"
