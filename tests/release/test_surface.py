"""Every name, flag, route and JSON key of a release is still there. More may be added."""

import pytest

from tests.release import surface
from tests.release.stored import RELEASES

pytestmark = pytest.mark.parametrize("release", RELEASES, ids=str)
FROM_SERVER = ("api ", "tasks")


@pytest.fixture
def copy(release, new_cli):
    return release.copy_with_store(new_cli(postgresql=False, unused=True))


def test_routes_and_tasks_are_kept(release, copy, redis):
    then = {subject: facts for subject, facts in release.surface().items() if subject.startswith(FROM_SERVER)}
    assert surface.broken(then, surface.from_server(copy, redis)) == []


def test_commands_pages_tables_and_python_names_are_kept(release, copy, new_cli):
    then = {subject: facts for subject, facts in release.surface().items() if not subject.startswith(FROM_SERVER)}
    assert surface.broken(then, surface.from_inside(copy, new_cli(), release.answers())) == []


def test_an_addition_passes_and_a_removal_or_a_new_demand_fails(release):
    then = release.surface()
    flags = then["command eval"]
    assert surface.broken(then, then | {"command new": ["--it required"], "command eval": [*flags, "--new"]}) == []
    fewer = [flag for flag in flags if flag != "--seed"]
    assert surface.broken(then, then | {"command eval": fewer}) == ["command eval: lost --seed"]
    assert surface.broken(then, then | {"command eval": [*flags, "--it required"]})
    assert surface.broken(then, {subject: then[subject] for subject in then if subject != "api GET /api/v1/gauges"})
