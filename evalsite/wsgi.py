"""The dashboard as a WSGI application, for `evalsite up` or any other server."""

import logging

from django.core.handlers.wsgi import WSGIHandler

from evalsite.store import open_store

logging.basicConfig(level=logging.ERROR, format="%(asctime)s %(name)s: %(message)s")
open_store()
application = WSGIHandler()
