"""The check of a reply to a multiple-choice question."""

import re
from string import ascii_uppercase
from typing import Literal

from pydantic import Field

from gauges.core.jsontext import JSON
from gauges.core.metrics.check import PASSED, RecordPath, Result, Unscorable
from gauges.core.metrics.comparing import Comparing
from gauges.core.metrics.text import Text, Texts, text_of
from gauges.core.metrics.words import caseless, comparable, plain, stands_in
from gauges.core.wording import quoted

USUAL_LETTERS = "ABCDEFGHIJ"

_DECORATION = re.compile(r"[*_`$]|\\(?:text|textbf|mathrm|mathbf)\b|\\[()\[\]]")
_ALONE = re.compile(r"\W*+(?:(?i:option|choice) )?\W*+([A-Za-z])\W*+")
_TAGGED = re.compile(r"(?is)<(answer|final_answer|choice)>\s*+(.{0,400}?)</\1>")
_HEDGE = r"(?i:(?:most )?(?:likely|probably|clearly|definitely|certainly|therefore|thus|actually|indeed) )?"
# English, and no option: "I" before a word, "A" that opens a phrase, and a small letter anywhere but at the end.
_ENGLISH = r"(?:I |(?<![a-z] )A (?![A-Z0-9]))(?!because|since|given|based|due\b|as\b|is\b|and\b|or\b|which)\w|I'"
_LETTER = (
    r"(?:(?i:option|choice|letter) )?[(\[{\"']{0,3}"
    rf"(?P<letter>(?!{_ENGLISH})[A-Z]|[a-z](?=[)\]}}]|\.?[ \t]*$))"
    r"(?![A-Za-z0-9]|[-.'][A-Za-z0-9])[)\]}\"']{0,3}"
    r"(?P<more> ?(?:,|/|&|,? ?(?:or|and|或|和)) ?\(?(?!I\b)[A-Z]\b(?!\)? (?:is|are)\b))?"
)
_STATED = [
    re.compile(pattern, re.MULTILINE)
    for pattern in (
        r"(?:(?i:\b(?:answer|(?:correct|right|best|final|my) (?:option|choice)|respuesta|réponse|antwort|resposta)"
        r"(?: correcta| correcte| correta| here| to (?:the|this|your) (?:question|problem))?"
        r"(?: is| would be| must be| should be| es| est| ist| é|\"? ?[:：=])"
        r"|\bI(?: would| will|'d|'ll)? (?:choose|pick|select|go with|say))"
        r"|(?:答案|正确的?选项|正確的?選項)[是为為]?|答えは|正解は|정답은|故选|\\boxed)[:：]?\s{0,4}"
        + _HEDGE
        + _LETTER,
        r"(?<![\w(])(?<!or )(?<!nor )(?<!and )\(?(?P<letter>[A-Z])\)?(?P<more>) is (?:the )?(?:correct|right|best)\b",
    )
]
# What comes just before a statement that the reply does not hold.
_REJECTING = re.compile(
    r"(?i)(?:\b(?:wrong|incorrect|false|mistaken|tempting|misleading|distractor|rejected|naive) "
    r"|(?:(?:\bnot|n't|\bnever) (?:think|believe|say|mean|sure|convinced|true)|(?<!no )\bI doubt|\b(?:might|may) think)"
    r"(?: that)?(?: the| my)?(?: correct| right| best| final)?(?: option| choice)? |错误的?|錯誤的?|不)\Z"
)
_SEVERAL = re.compile(
    r"\W*\w(?:\W*(?:[,/&]|\bor\b|\band\b)\W*[B-H]\b|(?:\W+[B-H]\b)+[^\w\n]*(?:\n|\Z)"
    r"|[.)][^.\n]{1,80} (?:or|and) \(?[A-H][.)] \w)"
)
_WRONG = re.compile(r"(?i)\b(?:wrong|incorrect)\b")
_OTHERS = re.compile(r"(?i)\b(?:why|others?|rest|options|choices|answers)\b")
_LISTED = re.compile(r"^[ \t]*\(?([A-Za-z])(?:\)|[.:,](?!\S)| -|[ \t]*$)", re.MULTILINE)
_MENTIONED = re.compile(r"(?<!\w)\(([A-Z])\)|\b(?i:option|choice) ([A-Z])\b|(?:\bis|'s|\bbe|\bthink) ([A-Z])\W*\Z")
_INSTEAD = re.compile(r"(?:\bnot|n't) \(?[A-Z]\)?[,;.]? (?i:but|it's|it is) \(?([A-Z])\)?\.?\Z")
_DENIAL = re.compile(r"(?i)\b(?:not|neither|nor|none|cannot|incorrect|wrong)\b|n't\b")


def picked(reply: str, options: dict[str, str]) -> str | None:
    """The letter that a reply settles on. `options` has each letter's text, which may be empty."""
    text = _DECORATION.sub("", _TAGGED.sub(r"\nAnswer: \2\n", plain(reply))).strip()
    if (alone := _ALONE.fullmatch(text)) and alone[1].upper() in options:
        return alone[1].upper()
    if named := _named(reply, options):
        return named
    rejected: set[str] = set()
    for pattern in _STATED:
        stated = [match for match in pattern.finditer(text) if match["letter"].upper() in options]
        if held := [
            match for match in stated if not _REJECTING.search(text, max(match.start() - 60, 0), match.start())
        ]:
            return None if held[-1]["more"] else held[-1]["letter"].upper()
        rejected.update(match["letter"].upper() for match in stated)
    if (last := _ALONE.fullmatch(text.rpartition("\n")[2])) and last[1].upper() in options:
        return last[1].upper()
    listed = {letter.upper() for letter in _LISTED.findall(text)} & options.keys()
    first = _LISTED.match(text)
    if first and first[1].upper() in listed and not _SEVERAL.match(text) and (len(listed) == 1 or _dismisses(text)):
        return first[1].upper()
    if (instead := _INSTEAD.search(text)) and instead[1] in options:
        return instead[1]
    if listed or rejected or _DENIAL.search(text):
        return None
    mentioned = {"".join(groups) for groups in _MENTIONED.findall(text)} & options.keys()
    folded = _folded(reply)
    mentioned = mentioned or {
        letter for letter, option in options.items() if option and stands_in(_folded(option), folded, whole_words=True)
    }
    return mentioned.pop() if len(mentioned) == 1 else None


def _dismisses(text: str) -> bool:
    """Whether the options after the first line are listed only to be denied, each or under a heading."""
    first, *lines = text.splitlines()
    if _WRONG.search(first):
        return False
    for line in lines:
        if not _LISTED.match(line):
            if _DENIAL.search(line) and _OTHERS.search(line):
                return True
        elif not _DENIAL.search(line) or re.search(r"(?i)\b(?:none|neither)\b", line):
            return False
    return True


def _folded(text: str) -> str:
    return " ".join(comparable(caseless(text)).split()).removesuffix(".")


def _named(text: str, options: dict[str, str]) -> str | None:
    """The letter of the one option that has this very text."""
    folded = _folded(text)
    letters = [letter for letter, option in options.items() if option and _folded(option) == folded]
    return letters[0] if len(letters) == 1 else None


class Choice(Comparing):
    """The option that a multiple-choice reply picks is the reference's."""

    options: RecordPath | list[str] | None = Field(
        None, description="The options' texts, or the path to them, so that a text can stand for its letter."
    )
    numbering: Literal["letters", "from_0", "from_1"] = Field(
        "letters", description="How the reference names the right option."
    )

    def paths(self) -> list[str]:
        return super().paths() + ([self.options] if isinstance(self.options, str) else [])

    def compare(self, candidate: Text, reference: Text, texts: Texts) -> Result:
        options = self._options(texts)
        expected, found = self._letter(reference, options), picked(candidate.prose, options)
        if found == expected:
            return PASSED
        return 0.0, f"expected {expected}, got {found or 'no single option'}"

    def right_answer(self, texts: Texts) -> JSON:
        return self._letter(Text(super().right_answer(texts)), self._options(texts))

    def _options(self, texts: Texts) -> dict[str, str]:
        if self.options is None:
            return dict.fromkeys(USUAL_LETTERS, "")
        stated = texts[self.options].data if isinstance(self.options, str) else self.options
        if isinstance(stated, list) and 0 < len(stated) <= len(ascii_uppercase):
            return dict(zip(ascii_uppercase, map(text_of, stated), strict=False))
        if isinstance(stated, dict):
            by_letter = {key.upper(): text_of(text) for key, text in stated.items() if re.fullmatch("[A-Za-z]", key)}
            if by_letter:
                return by_letter
        raise Unscorable(f"{self.options} must be a list of up to 26 options, or a table of them by letter")

    def _letter(self, reference: Text, options: dict[str, str]) -> str:
        text = reference.text.strip()
        if self.numbering != "letters":
            if letter := {str(n): each for n, each in enumerate(options, int(self.numbering[-1]))}.get(text):
                return letter
            raise Unscorable(f"{self.reference} is {quoted(text)}, which numbers no option {self.numbering}")
        if (alone := _ALONE.fullmatch(text)) and alone[1].upper() in options:
            return alone[1].upper()
        if named := _named(text, options):
            return named
        remedy = 'set numbering = "from_0" or "from_1"' if text.isdecimal() else "set options to the options' texts"
        raise Unscorable(f"{self.reference} is {quoted(text)}, which is no option's letter or text: {remedy}")
