"""The gauge language: text to gauges, and back."""

from gauges.core.language.blocks import Declared, parse
from gauges.core.language.printer import render
from gauges.core.language.syntax import LanguageError

__all__ = ["Declared", "LanguageError", "parse", "render"]
