"""Acting once on a form, however often it arrives and whichever process gets it."""

import time
from datetime import timedelta

from django.utils import timezone

from gauges.core.errors import Refused
from gauges.database import writing
from runs.models.evaluations import Submission

KEPT_FOR = timedelta(days=1)
PATIENCE, POLL = 60.0, 0.05


def claim(key: str) -> str | None:
    """None if the caller is the one to act, and must then `conclude`. Otherwise where the first one was led."""
    deadline = time.monotonic() + PATIENCE
    while True:
        with writing():
            Submission.objects.filter(created_at__lt=timezone.now() - KEPT_FOR).delete()
            if Submission.objects.get_or_create(key=key)[1]:
                return None
        # The first one may yet be refused, which frees the key.
        while (answer := Submission.objects.filter(key=key).values_list("answer", flat=True).first()) == "":
            if time.monotonic() > deadline:
                raise Refused("This form was sent already, and has no answer yet. Look for its work under Evaluations.")
            time.sleep(POLL)
        if answer:
            return answer


def conclude(key: str, answer: str | None) -> None:
    """None says that nothing was started, so that the form may be sent again."""
    with writing():
        if answer:
            Submission.objects.filter(key=key).update(answer=answer)
        else:
            Submission.objects.filter(key=key).delete()
