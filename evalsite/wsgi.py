"""The dashboard as a WSGI application, for `evalsite up` or any other server."""

from django.core.handlers.wsgi import WSGIHandler

from evalsite.logs import log_errors
from evalsite.store import open_store

log_errors()
open_store()
application = WSGIHandler()
