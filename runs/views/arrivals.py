"""Lets a page ask cheaply whether any evidence has arrived since it was drawn."""

from django.http import HttpRequest

from runs.models import Counter


def evidence_stamp() -> str:
    return "-".join(map(str, Counter.objects.order_by("name").values_list("value", flat=True)))


def has_seen(request: HttpRequest, stamp: str) -> bool:
    return request.headers.get("X-Seen") == stamp
