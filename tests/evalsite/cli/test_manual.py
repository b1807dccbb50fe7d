import re
import shlex

import pytest

from evalsite.cli.reference import reference
from tests.support.paths import ROOT

DOCS = ROOT / "docs"
BLOCK = re.compile(r"(?:`([\w.]+)`:\n\n)?```(\w*)\n(.*?)```", re.DOTALL)


def test_the_command_reference_has_not_drifted():
    assert (DOCS / "commands.md").read_text() == reference(), "python -m evalsite.cli.reference > docs/commands.md"


@pytest.mark.django_db(transaction=True, reset_sequences=True)
def test_the_tutorials_commands_print_what_it_shows(command):
    for file, language, text in BLOCK.findall((DOCS / "tutorial.md").read_text()):
        if language != "console":
            command.write(file, text)
            continue
        for line in text.splitlines():
            if line.startswith("$ "):
                printed = command(*shlex.split(line, comments=True)[2:], code=int(line.endswith("# exits 1"))).stdout
            else:
                assert line in printed
    assert "negated" in (command.path / "report.html").read_text()
