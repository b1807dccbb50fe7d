"""The grammar, and syntax errors in words."""

import re
from functools import cache
from typing import TYPE_CHECKING

from gauges.core.errors import Refused
from gauges.core.language import strings
from gauges.core.typed import NAME_PATTERN
from gauges.core.wording import quoted, series, suggestion

if TYPE_CHECKING:
    from lark import Lark, Token, Tree

GRAMMAR = r"""
start: gauge*
gauge: "gauge" NAME ("on" NAME)? "{" _clauses "}"
_clauses: | _clauses clause
?clause: "judge" "via" via -> judge
    | "model" STRING -> model
    | "streaming" -> streaming
    | "expect" subject "at" side NUMBER -> expect
    | "inputs" names -> inputs
    | "for" names -> for
    | "datasets" names -> datasets
    | "files" texts -> files
    | "timeout" NUMBER -> timeout
    | "range" NUMBER "to" NUMBER -> range
    | "lower" "is" "better" -> lower
via: "exec" STRING -> exec
    | "labels" STRING -> labels
    | "review" -> review
    | "metric" NAME AT_SIGN NAME -> metric
    | "coerce" NAME arguments -> coerce
    | "prompt" STRING -> prompt
    | "claims" STRING -> claims
    | "rubric" STRING criterion+ -> rubric
criterion: "criterion" NAME STRING
arguments: | "(" ")" | "(" argument ("," argument)* ")"
argument: NAME | STRING | NAME "=" NAME | NAME "=" STRING
subject: NAME | NAME "(" NAME ")" | PASS (CARET | AT_SIGN) NUMBER -> repeated
side: "least" | "most"
names: NAME ("," NAME)*
texts: STRING ("," STRING)*
AT_SIGN: "@"
CARET: "^"
PASS.2: "pass"
NUMBER: /[-+−]?\.?[0-9][0-9.,]*([eE][-+]?[0-9]+)?%?/
%ignore /[\s\u200b\ufeff]+|(#|\/\/)[^\n]*/
"""

_DESCRIPTIONS = {"NAME": "a name", "STRING": "text in double quotes", "NUMBER": "a number", "$END": "the end"}
_CLAUSES = (
    "a clause (judge, model, streaming, expect, inputs, for, datasets, files, timeout, range, lower is better) or }"
)


class LanguageError(Refused):
    """`problem` is the message without its place."""

    def __init__(self, problem: str, source: str, line: int, column: int) -> None:
        super().__init__(f"{source}:{line}:{column}: {problem}")
        self.problem = problem
        self.source = source
        self.line = line
        self.column = column


@cache
def _parser() -> "Lark":
    from lark import Lark
    from lark.lexer import PatternRE, TerminalDef

    def whole_word(terminal: TerminalDef) -> None:
        if terminal.pattern.value.isalpha():
            terminal.pattern = PatternRE(rf"{terminal.pattern.value}(?![\w.-])")

    grammar = f"{GRAMMAR}NAME: /{NAME_PATTERN}/\nSTRING: /{strings.PATTERN}/\n"
    # The contextual lexer looks only for what may come next, so no word is reserved.
    return Lark(grammar, parser="lalr", keep_all_tokens=True, maybe_placeholders=False, edit_terminals=whole_word)


def parse_tree(text: str, source: str) -> "Tree":
    from lark import UnexpectedInput

    parser = _parser().parse_interactive(text)
    seen: list[Token] = []
    try:
        for token in parser.lexer_thread.lex(parser.parser_state):
            parser.feed_token(token)
            seen.append(token)
        return parser.feed_eof()
    except UnexpectedInput as fault:
        at_end = getattr(getattr(fault, "token", None), "type", "") == "$END"
        position = len(text.rstrip()) if at_end else fault.pos_in_stream or 0
    line, column = text.count("\n", 0, position) + 1, position - text.rfind("\n", 0, position)
    raise LanguageError(_explain(text[position:].strip(), seen), source, line, column)


def _explain(rest: str, seen: "list[Token]") -> str:
    # A refused token can leave the parser half reduced, so the accepted ones are fed to a new one.
    replay = _parser().parse_interactive("")
    starts = [index for index, token in enumerate(seen) if token.type == "GAUGE"]
    for token in seen[starts[-1] if starts else 0 :]:
        replay.feed_token(token)
    accepted = replay.accepts()
    words = sorted(_DESCRIPTIONS.get(kind) or _spelling(kind) for kind in accepted)
    shown = [word if word in _DESCRIPTIONS.values() else f'"{word}"' for word in words]
    wanted = _CLAUSES if "JUDGE" in accepted else series(shown, "or")
    if not rest:
        return f"The text ends too soon. Add {wanted}."
    found = re.match(r"[\w.-]+|[<>=]+|```|.", rest, re.DOTALL)
    word = found[0] if found else rest
    advice = _advice(word, accepted, seen) or suggestion(word, words)
    return f"Expected {wanted}, but found {quoted(word)}.{advice}"


def _spelling(kind: str) -> str:
    return kind.lower() if kind.lower() in GRAMMAR.split('"') else _parser().get_terminal(kind).pattern.value


def _advice(word: str, accepted: set[str], seen: "list[Token]") -> str:
    last = seen[-1] if seen else None
    if last and last.type == "STRING" and "\n" in last and not last.startswith('"""'):
        return f" The text that starts on line {last.line} may lack its closing quote."
    if any(token.type == "PASS" for token in seen[-2:]):
        return " Write pass^4 for the chance that all of 4 repeats pass, or pass@4 for any of them."
    if word == "```":
        return " Remove the code fence."
    if word in (">=", ">", "<=", "<"):
        return f' Write "at {"least" if word[0] == ">" else "most"}".'
    if "STRING" in accepted and word in '"“„”':
        return ' Close the text with a straight quote (").'
    if "STRING" in accepted and word in "'‘’`":
        return ' Use double quotes (").'
    if len(seen) > 1 and seen[-2].type == "METRIC":
        return f" A metric needs its version, such as {last}@v1."
    if last and last.type == "NUMBER" and word in ("ms", "s", "sec", "seconds", "m", "min", "USD", "percent"):
        return " Write the number without a unit: a timeout is in seconds, and std.latency in milliseconds."
    if word == "criterion":
        return ' Criteria come straight after the text of "judge via rubric".'
    if word == "gauge" and "JUDGE" in accepted:
        return " Close the gauge above with }."
    return ""
