import pytest

from evalsite.cli.reference import reference
from tests.support.recipes import DOCS, follow


def test_the_command_reference_has_not_drifted():
    assert (DOCS / "commands.md").read_text() == reference(), "python -m evalsite.cli.reference > docs/commands.md"


@pytest.mark.django_db(transaction=True, reset_sequences=True)
def test_the_tutorials_commands_print_what_it_shows(command):
    follow("tutorial.md", command)
    assert "negated" in (command.path / "report.html").read_text()
