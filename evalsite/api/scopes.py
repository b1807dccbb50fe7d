"""Which runs a request is about."""

from datetime import UTC, datetime
from typing import Literal

from pydantic import BaseModel, Field

from evalsite.api.bodies import Name
from runs.results.scopes import RunScope


class ScopeQuery(BaseModel):
    program: Name | None = None
    provenance: Literal["live", "regen"] | None = None
    since: datetime | None = Field(None, description="A time without a zone is UTC.")
    until: datetime | None = Field(None, description="This moment itself is left out.")

    def scope(self) -> RunScope:
        live = None if self.provenance is None else self.provenance == "live"
        return RunScope(
            RunScope.of_program(self.program).program_versions, live, _seconds(self.since), _seconds(self.until)
        )


def _seconds(moment: datetime | None) -> float | None:
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() if moment else None
