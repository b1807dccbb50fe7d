from django.db import models

from gauges.database import JSONText
from gauges.models import Owner

EXTERNAL, CALLABLE = "external", "callable"


class Program(models.Model):
    """A program that only sends live runs has no declaration and no current version."""

    name = models.CharField(max_length=100, unique=True)
    owner = models.CharField(max_length=10, choices=Owner)
    declaration = JSONText(null=True)
    current = models.ForeignKey("ProgramVersion", models.SET_NULL, null=True, related_name="+")
    archived = models.BooleanField(default=False)


class ProgramVersion(models.Model):
    """Runs that were made elsewhere belong to version 0, of kind "external": nobody can say what source made them.

    `variant_model` is set while a version is the program tried on another model than the one that it declares.
    """

    program = models.ForeignKey(Program, models.CASCADE, related_name="versions")
    number = models.PositiveIntegerField()
    fingerprint = models.CharField(max_length=64)
    kind = models.CharField(max_length=20)
    declaration = JSONText()
    files = JSONText()
    uses_model = models.BooleanField(null=True)
    variant_model = models.TextField(default="")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["program", "fingerprint"], name="one_program_version_per_content"),
            models.UniqueConstraint(fields=["program", "number"], name="one_program_version_per_number"),
        ]

    @property
    def label(self) -> str:
        if self.variant_model:
            return f"v{self.number} ({self.variant_model})"
        return EXTERNAL if self.kind == EXTERNAL else f"v{self.number}"
