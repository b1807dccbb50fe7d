"""The errors that are shown to people, without a traceback."""


class Refused(Exception):
    """Bad input or a failed check. `field` names the form field or JSON key at fault, if one is."""

    def __init__(self, message: str, *, field: str | None = None) -> None:
        super().__init__(message)
        self.field = field


class NotFound(Refused):
    """A name or id that nothing has."""


class Unavailable(Exception):
    """Something outside the case is wrong, such as a provider that is down. Work pauses rather than score zeros."""
