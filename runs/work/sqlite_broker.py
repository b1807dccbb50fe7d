"""A kombu transport on a SQLite file, for a machine without Redis.

kombu's own, on SQLAlchemy, takes no polling interval, never deletes a row, and is too costly to poll often.
"""

import json
import sqlite3
from functools import cached_property
from queue import Empty
from typing import Any

from kombu.transport import virtual

PREFIX = "sqlite://"


class Channel(virtual.Channel):
    @cached_property
    def database(self) -> sqlite3.Connection:
        file = self.connection.client.hostname.removeprefix(PREFIX)
        database = sqlite3.connect(file, timeout=1, isolation_level=None)
        database.execute("PRAGMA synchronous=OFF")
        database.execute("CREATE TABLE IF NOT EXISTS messages (id INTEGER PRIMARY KEY, queue TEXT, body TEXT)")
        return database

    def _put(self, queue: str, message: dict[str, Any], **options: Any) -> None:
        self.database.execute("INSERT INTO messages (queue, body) VALUES (?, ?)", (queue, json.dumps(message)))

    def _get(self, queue: str, timeout: float | None = None) -> dict[str, Any]:
        """Looking takes no write lock. Of two workers that see one message, it goes to the one that deletes it."""
        first = "SELECT id, body FROM messages WHERE queue = ? ORDER BY id LIMIT 1"
        for row in self.database.execute(first, (queue,)).fetchall():
            if self.database.execute("DELETE FROM messages WHERE id = ? AND body = ?", row).rowcount:
                return json.loads(row[1])
        raise Empty

    def _size(self, queue: str) -> int:
        return self.database.execute("SELECT count(*) FROM messages WHERE queue = ?", (queue,)).fetchone()[0]

    def _purge(self, queue: str) -> int:
        return self.database.execute("DELETE FROM messages WHERE queue = ?", (queue,)).rowcount

    def close(self) -> None:
        super().close()
        if "database" in vars(self):
            self.database.close()


class Transport(virtual.Transport):
    Channel = Channel
    can_parse_url = True
    driver_type = driver_name = "sqlite"
    polling_interval = 0.08
    connection_errors = (sqlite3.Error,)
