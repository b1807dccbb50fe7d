"""evalsite: evaluate programs built on language models."""

__version__ = "0.1.0"

# Importing typing, as anything else, would slow every command's start.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from evalsite.evaluating import evaluate as evaluate
    from evalsite.evaluating import evaluate_async as evaluate_async
else:

    def __getattr__(name: str) -> object:
        if name not in ("evaluate", "evaluate_async"):
            raise AttributeError(f"module 'evalsite' has no attribute {name!r}")
        from evalsite import evaluating

        return getattr(evaluating, name)
