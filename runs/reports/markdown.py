"""Markdown as HTML that runs nothing and fetches nothing."""

import re
from collections.abc import Sequence
from functools import cache, lru_cache
from html import escape
from itertools import accumulate
from typing import TYPE_CHECKING, Any

from django.utils.html import format_html
from django.utils.safestring import SafeString

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.rules_inline import StateInline
    from markdown_it.token import Token

BRACKETS, DEEPEST_BRACKETS = {"[": 1, "]": -1}, 20
SCHEMES = ("http://", "https://", "mailto:")
LINK = '<a href="{}" rel="noopener noreferrer nofollow">'
# ASCII only, since scripts without spaces do put emphasis between letters.
TIMES = re.compile(r"(?<=\w)\*+(?=\w)|(?<=[\w)\]])\*(?=[\w(])", re.ASCII)


@lru_cache(maxsize=256)
def markdown(text: str) -> SafeString:
    """Raw HTML stays text, and an image becomes a link to it. Runs share their system prompts, hence the cache."""
    return format_html('<div class="value">{}</div>', text) if _is_slow(text) else SafeString(_parser().render(text))


def _is_slow(text: str) -> bool:
    """Brackets within brackets are parsed again at each level, and a table's short rows are filled up with cells."""
    depths = accumulate(re.findall(r"[][]", text), lambda depth, mark: max(0, depth + BRACKETS[mark]), initial=0)
    lines = text.splitlines() or [""]
    return max(depths) > DEEPEST_BRACKETS or len(lines) * max(line.count("|") for line in lines) > 2 * len(text)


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
    parser.add_render_rule("table_open", lambda *_: '<div class="scroll"><table>')
    parser.add_render_rule("table_close", lambda *_: "</table></div>")
    parser.inline.ruler.before("emphasis", "times", _times)
    return parser


def _times(state: "StateInline", silent: bool) -> bool:
    """Asterisks between two operands are arithmetic: as emphasis, 2*3*4 would read as 234."""
    if not (found := TIMES.match(state.src, state.pos, state.posMax)):
        return False
    if not silent:
        state.pending += found[0]
    state.pos = found.end()
    return True


def _link(renderer: Any, tokens: Sequence["Token"], at: int, *_: Any) -> str:
    return LINK.format(escape(str(tokens[at].attrs["href"])))


def _image(renderer: Any, tokens: Sequence["Token"], at: int, *_: Any) -> str:
    source = escape(str(tokens[at].attrs["src"]))
    return f"{LINK.format(source)}Image: {escape(tokens[at].content) or source}</a>"
