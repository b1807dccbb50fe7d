"""From a block's syntax to a GaugeSpec, with every check that needs no other gauge."""

import re
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from gauges.core.errors import Refused
from gauges.core.gauge import (
    BUILT_IN,
    DEFAULT_TIMEOUT,
    MACRO_F1,
    MOST_REPEATS,
    Argument,
    Bar,
    Criterion,
    GaugeSpec,
    Via,
    ViaClaims,
    ViaCoerce,
    ViaExec,
    ViaLabels,
    ViaMetric,
    ViaPrompt,
    ViaReview,
    ViaRubric,
    ViaTemplate,
)
from gauges.core.language.strings import unquote
from gauges.core.language.syntax import LanguageError, parse_tree
from gauges.core.record import ROOTS
from gauges.core.typed import MAX_NAME, parse_number, unix_lines
from gauges.core.wording import quoted, suggestion

if TYPE_CHECKING:
    from lark import Token, Tree

MAX_CHARACTERS = 1_000_000
MAX_TIMEOUT = 86_400
LIST_CLAUSES = ("inputs", "for", "datasets", "files")


@dataclass(frozen=True)
class Declared:
    spec: GaugeSpec
    line: int


def parse(text: str, source: str) -> list[Declared]:
    """The gauges in a text. `source` is the name that errors show."""
    if len(text) > MAX_CHARACTERS:
        raise LanguageError(f"The text is longer than {MAX_CHARACTERS:,} characters. Split it.", source, 1, 1)
    blocks: list[Any] = parse_tree(unix_lines(text.removeprefix("\ufeff")), source).children
    return [Declared(_Block(block, source).spec(), block.children[0].line) for block in blocks]


def _tokens(tree: "Tree", *kinds: str) -> "list[Token]":
    return list(tree.scan_values(lambda token: getattr(token, "type", None) in kinds))


class _Block:
    def __init__(self, tree: Any, source: str) -> None:
        self.source = source
        self.name: Token = tree.children[1]
        self.clauses: dict[str, Any] = {}
        for clause in tree.children:
            if isinstance(clause, str):
                continue
            if (first := self.clauses.setdefault(str(clause.data), clause)) is clause:
                continue
            if clause.data not in LIST_CLAUSES:
                word = first.children[0]
                raise self.error(clause, f'This gauge already has "{word}", on line {word.line}. Keep one of the two.')
            first.children += clause.children

    def error(self, place: Any, problem: str) -> LanguageError:
        while not isinstance(place, str):
            place = place.children[0]
        return LanguageError(problem, self.source, getattr(place, "line", 1), getattr(place, "column", 1))

    def spec(self) -> GaugeSpec:
        name = self.gauge_name(self.name)
        if name in BUILT_IN:
            self.check_built_in()
        elif "judge" not in self.clauses:
            raise self.error(self.name, f'{name} has no judge. Add one, such as: judge via exec "python3 judge.py"')
        spec = GaugeSpec(
            name=name,
            judge=None if name in BUILT_IN else self.judge(),
            bar=self.bar(),
            inputs=tuple(dict.fromkeys(map(self.gauge_name, self.listed("inputs")))),
            programs=tuple(dict.fromkeys(map(self.word, self.listed("for")))),
            datasets=tuple(dict.fromkeys(map(self.word, self.listed("datasets")))),
            files=tuple(dict.fromkeys(map(self.text, self.listed("files")))),
            timeout=self.timeout(),
            range=self.range(),
            declares_lower="lower" in self.clauses,
        )
        if spec.bar:
            self.check_bar(spec, spec.bar)
        return spec

    def listed(self, clause: str) -> "list[Token]":
        return _tokens(self.clauses[clause], "NAME", "STRING") if clause in self.clauses else []

    def word(self, token: "Token") -> str:
        if len(token) > MAX_NAME:
            raise self.error(token, f"A name may have {MAX_NAME} characters at most. Shorten it.")
        return str(token)

    def gauge_name(self, token: "Token") -> str:
        if token.startswith("std.") and token not in BUILT_IN:
            raise self.error(token, f"{quoted(token)} is not built in. Use one of {', '.join(BUILT_IN)}.")
        if "." in token and token not in BUILT_IN:
            raise self.error(token, f"Only built-in gauges have a dot. Write {quoted(token.replace('.', '_'))}.")
        return self.word(token)

    def text(self, token: "Token") -> str:
        if not (text := unquote(token)).strip():
            raise self.error(token, "The text is empty. Write something between the quotes.")
        if re.search(r"[\x00\ud800-\udfff]", text):
            raise self.error(token, "The text holds a NUL or half of a surrogate pair. Remove it.")
        return text

    def number(self, token: "Token") -> float:
        try:
            return parse_number(token)
        except Refused as refusal:
            raise self.error(token, str(refusal)) from None

    def check_built_in(self) -> None:
        for kind, clause in self.clauses.items():
            if kind not in ("expect", "for", "datasets"):
                problem = f'{self.name} is built in, and takes only "expect", "for" and "datasets".'
                raise self.error(clause, f'{problem} Remove "{clause.children[0]}".')

    def judge(self) -> Via:
        judge = self.via(self.clauses["judge"].children[2])
        if clause := self.clauses.get("streaming"):
            if not isinstance(judge, ViaExec):
                raise self.error(clause, 'Only an exec judge can be "streaming". Remove it.')
            judge = replace(judge, streaming=True)
        if clause := self.clauses.get("model"):
            if not isinstance(judge, ViaTemplate):
                problem = 'Only a prompt, claims or rubric judge takes "model". Others name it in evalsite.toml.'
                raise self.error(clause, problem)
            model = self.text(clause.children[1])
            if not re.fullmatch(r"[^/\s]+/\S+", model):
                raise self.error(clause.children[1], 'Write the model as "provider/model", such as "local/qwen3".')
            judge = replace(judge, model=model)
        return judge

    def via(self, tree: Any) -> Via:
        parts = tree.children
        match tree.data:
            case "exec":
                return ViaExec(self.text(parts[1]))
            case "labels":
                return ViaLabels(self.text(parts[1]))
            case "prompt":
                return ViaPrompt(self.text(parts[1]))
            case "claims":
                return ViaClaims(self.text(parts[1]))
            case "rubric":
                criteria = (Criterion(self.word(each.children[1]), self.text(each.children[2])) for each in parts[2:])
                return ViaRubric(self.text(parts[1]), tuple(criteria))
            case "coerce":
                return ViaCoerce(self.word(parts[1]), self.arguments(parts[2]))
            case "metric":
                if parts[3] == "latest":
                    raise self.error(parts[3], f'There is no "latest". Name a version, such as {parts[1]}@v1.')
                return ViaMetric(self.word(parts[1]), self.word(parts[3]))
        return ViaReview()

    def arguments(self, tree: Any) -> tuple[Argument, ...]:
        arguments = []
        named: set[str] = set()
        for node in tree.children:
            if isinstance(node, str):
                continue
            name = self.word(node.children[0]) if len(node.children) > 1 else None
            if name in named:
                raise self.error(node, f"{name} is bound twice. Keep one of the two.")
            if name is None and named:
                raise self.error(node, "An argument by position cannot follow one by name. Write it as name=path.")
            if name is not None:
                named.add(name)
            arguments.append(Argument(self.path(node.children[-1]), name))
        return tuple(arguments)

    def path(self, token: "Token") -> str:
        path = self.text(token) if token.type == "STRING" else str(token)
        steps = path.split(".")
        if steps[0] not in ROOTS:
            problem = f"{quoted(path)} is no path. Start it with one of {', '.join(ROOTS)}."
            raise self.error(token, problem + suggestion(steps[0], ROOTS))
        if "" in steps:
            raise self.error(token, f"{quoted(path)} has a dot with no field after it. Remove the dot.")
        if path == "facts":
            raise self.error(token, "Name the class of the fact, such as facts.Reply.text.")
        return path

    def bar(self) -> Bar | None:
        if not (clause := self.clauses.get("expect")):
            return None
        _, subject, _, side, number = clause.children
        threshold, at_least = self.number(number), side.children[0] == "least"
        if subject.data == "repeated":
            statistic = self.repeated(subject)
            self.check_share(number, "A chance")
            if not at_least:
                raise self.error(side, 'A higher chance of passing is better. Write "at least".')
            return Bar(statistic, "at least", threshold, "ok")
        word, *field = _tokens(subject, "NAME")
        if field and word == "P":
            self.check_share(number, "A chance")
        elif word == MACRO_F1 and not field:
            self.check_share(number, "Macro-F1")
            if not at_least:
                raise self.error(side, 'A higher macro-F1 is better. Write "at least".')
        elif field or not re.fullmatch(r"mean|p(100|[0-9]{1,2})", word):
            known = "P(<field>), mean, pass^<k>, pass@<k>, macro_f1, or a percentile from p0 to p100"
            raise self.error(word, f"{quoted(word)} is no statistic. Write {known}.")
        return Bar(str(word), "at least" if at_least else "at most", threshold, self.word(*field) if field else None)

    def repeated(self, subject: "Tree") -> str:
        """A statistic such as pass^4."""
        sign, (repeats,) = subject.children[1], _tokens(subject, "NUMBER")
        if not (1 <= (k := self.number(repeats)) <= MOST_REPEATS and k.is_integer()):
            raise self.error(repeats, f"Give a whole number of repeats from 1 to {MOST_REPEATS}, as in pass{sign}4.")
        return f"pass{sign}{k:.0f}"

    def check_share(self, number: "Token", what: str) -> None:
        if not 0 <= self.number(number) <= 1:
            raise self.error(number, f"{what} lies between 0 and 1. Write 0.9 for 90%.")

    def check_bar(self, spec: GaugeSpec, bar: Bar) -> None:
        clause = self.clauses["expect"]
        if bar.field and spec.name in BUILT_IN:
            subject = bar.subject if bar.is_on_repeats else "P(…)"
            raise self.error(clause, f"{spec.name} is a number, so it has no {subject}. Use mean or a percentile.")
        if bar.is_on_classes and not isinstance(spec.judge, ViaMetric | ViaExec | ViaCoerce):
            problem = "macro_f1 needs a judge that gives a label and the expected one"
            raise self.error(clause, f"{problem}: a metric with the check label, or a script.")
        if bar.field:
            return
        # A chance bar is exempt, since its field need not be what gives the score.
        if spec.declares_lower and bar.side == "at least":
            problem = f'"lower is better" contradicts "{bar.text}". Remove it, or write "at most".'
            raise self.error(self.clauses["lower"], problem)
        if spec.range and not bar.is_on_classes and not spec.range[0] <= bar.threshold <= spec.range[1]:
            raise self.error(clause, f'"{bar.text}" lies outside the range of scores. Change the bar or the range.')

    def timeout(self) -> float:
        if not (clause := self.clauses.get("timeout")):
            return DEFAULT_TIMEOUT
        if not 0 < (seconds := self.number(clause.children[1])) <= MAX_TIMEOUT:
            raise self.error(clause.children[1], f"Give a timeout of more than 0 and at most {MAX_TIMEOUT} seconds.")
        return seconds

    def range(self) -> tuple[float, float] | None:
        if not (clause := self.clauses.get("range")):
            return None
        low, high = map(self.number, _tokens(clause, "NUMBER"))
        if low >= high:
            raise self.error(clause, "A range goes from a lower number to a higher one, such as: range 0 to 1")
        return low, high
