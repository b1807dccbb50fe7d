"""evalsite.toml for a worker that runs on while the file is edited."""

from contextlib import suppress
from pathlib import Path

from gauges.core.config import Config
from gauges.core.config_file import config_text, read_config
from gauges.core.errors import Refused


class LastConfig:
    """A file that is faulty, or empty while it is being saved, leaves `config` as it was. The sync reports a fault."""

    def __init__(self, workspace: Path) -> None:
        self.config = Config()
        self._workspace, self._text = workspace, ""

    def read_again(self) -> bool:
        """Returns True if `config` is new."""
        with suppress(Refused):
            if (text := config_text(self._workspace)).strip() and text != self._text:
                self._text = text
                self.config = read_config(text)
                return True
        return False
