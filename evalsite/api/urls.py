from django.urls import path

from evalsite.api import root, traces
from evalsite.urls import handler400, handler404, handler500

__all__ = ["handler400", "handler404", "handler500", "urlpatterns"]

urlpatterns = [path("api/v1/", root.urls), path("v1/traces", traces.receive_traces)]
