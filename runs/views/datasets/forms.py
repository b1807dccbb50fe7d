"""The two steps of an upload."""

from pathlib import PurePath
from typing import Any

from django import forms

from gauges.core.errors import Refused
from gauges.core.tables.fields import listing
from gauges.core.tables.mapping import FieldMapping, Preview, choose_mapping
from gauges.core.tables.reader import SUFFIXES
from gauges.database import storable
from runs.datasets.recording import add_output
from runs.datasets.roles import ROLES, guess_roles, name_from, program_name_for
from runs.datasets.selecting import active_datasets

MOST_MAPPED = 300


class FileForm(forms.Form):
    file = forms.FileField(
        help_text="CSV, TSV, JSON, JSON Lines, YAML or xlsx, gzipped or not. Choose one, or drop it on the box.",
        widget=forms.FileInput({"accept": ",".join(SUFFIXES), "data-submit": True}),
    )


class MappingForm(forms.Form):
    """Fields are named by their column's position, since a column's name may be any text."""

    name = forms.CharField(label="Dataset name", help_text="A name that is in use gets a new version.")

    def __init__(self, data: Any, *, seen: Preview, file_name: str, name: str) -> None:
        name = name or name_from(PurePath(file_name.removesuffix(".gz")).stem, "cases")
        super().__init__(data, initial={"name": name})
        self.seen, self.columns = seen, seen.fields[:MOST_MAPPED]
        self.existing = active_datasets().filter(name=name).first()
        roles = guess_roles(seen, self.existing.current if self.existing else None)
        for place, column in enumerate(self.columns):
            role = forms.ChoiceField(choices=list(ROLES.items()), initial=roles[column])
            role.widget.attrs["aria-label"] = f"Role of {storable(column)[:80]}"
            program = forms.CharField(required=False)
            program.initial = program_name_for(column, name) if roles[column] == "output" else name_from(column, "")
            self.fields |= {f"role_{place}": role, f"program_{place}": program}

    def rows(self) -> list[dict[str, Any]]:
        return [
            {
                "column": column,
                "role": self[f"role_{place}"],
                "program": self[f"program_{place}"],
                "samples": [row.get(column, "") for row in self.seen.rows],
            }
            for place, column in enumerate(self.columns)
        ]

    def having(self, role: str) -> list[str]:
        return [column for place, column in enumerate(self.columns) if self.cleaned_data[f"role_{place}"] == role]

    def mapping(self) -> FieldMapping:
        for role in ("id", "split"):
            if len(columns := self.having(role)) > 1:
                raise Refused(f"Only one field can be the {role}, but {listing(columns)} are marked so.")
        if not self.having("input"):
            raise Refused("Mark at least one field as the input. It is all that a program sees.")
        id, split = (next(iter(self.having(role)), "") for role in ("id", "split"))
        inputs, references = self.having("input"), self.having("reference")
        return choose_mapping(self.seen.fields, id=id, split=split, input=inputs, reference=references)

    def programs(self) -> dict[str, str]:
        """The column that each recorded program replays."""
        found: dict[str, str] = {}
        for column in self.having("output"):
            field = f"program_{self.columns.index(column)}"
            add_output(found, self.cleaned_data[field], column, field=field)
        return found
