from django.db import models

from gauges.database import JSONText
from runs.models.programs import Program, ProgramVersion

# What was done with the cases, by a `Tuning.by`.
TUNED = {"playground": "tuned on in the playground", "optimizer": "given to an optimizer"}


class Tuning(models.Model):
    """Cases that something was tuned on, known by their inputs alone, so that it outlives dataset versions and ids.

    It concerns the version `saved` and those stored after `at`: of `program`, or without one, of any.
    `marks` holds 8 bytes of each input's SHA-256, sorted, and `lengths` the lengths that their JSON texts have.
    """

    by = models.CharField(max_length=10)
    program = models.ForeignKey(Program, models.CASCADE, null=True, related_name="+")
    saved = models.ForeignKey(ProgramVersion, models.CASCADE, null=True, related_name="+")
    marks = models.BinaryField()
    lengths = JSONText()
    at = models.DateTimeField(auto_now_add=True)
