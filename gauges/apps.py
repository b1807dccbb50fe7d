from django.apps import AppConfig
from django.db.backends.signals import connection_created

from gauges import waiting


class GaugesConfig(AppConfig):
    name = "gauges"

    def ready(self) -> None:
        connection_created.connect(waiting.install)
