"""Markdown as HTML that runs nothing and fetches nothing."""

from collections.abc import Sequence
from functools import cache, lru_cache
from html import escape
from typing import TYPE_CHECKING, Any

from django.utils.safestring import SafeString

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

SCHEMES = ("http://", "https://", "mailto:")
LINK = '<a href="{}" rel="noopener noreferrer nofollow">'


@lru_cache(maxsize=256)
def markdown(text: str) -> SafeString:
    """Raw HTML stays text, and an image becomes a link to it. Runs share their system prompts, hence the cache."""
    return SafeString(_parser().render(text))


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    # A line that defines a link would vanish from the page.
    parser = MarkdownIt("js-default", {"html": False, "breaks": True}).disable("reference")
    parser.validateLink = lambda url: url.lower().startswith(SCHEMES)  # type: ignore[method-assign]
    parser.add_render_rule("link_open", _link)
    parser.add_render_rule("image", _image)
    # A message's headings are not the page's.
    parser.add_render_rule("heading_open", lambda *_: '<p class="heading">')
    parser.add_render_rule("heading_close", lambda *_: "</p>")
    return parser


def _link(renderer: Any, tokens: Sequence["Token"], at: int, *_: Any) -> str:
    return LINK.format(escape(str(tokens[at].attrs["href"])))


def _image(renderer: Any, tokens: Sequence["Token"], at: int, *_: Any) -> str:
    source = escape(str(tokens[at].attrs["src"]))
    return f"{LINK.format(source)}Image: {escape(tokens[at].content) or source}</a>"
