"""The shape of evalsite.toml."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, field_validator, model_validator

from gauges.core.jsontext import loads
from gauges.core.providers.vendors import VENDORS
from gauges.core.wording import quoted

PROGRAM_KINDS = ("python", "exec", "prompt", "recorded")
FieldType = Literal["string", "bool", "int", "float", "list", "object", "any"]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)


class Price(Section):
    """USD per million tokens. Cached input costs as much as other input unless it has a price."""

    input: float = Field(ge=0)
    output: float = Field(ge=0)
    cached_input: float | None = Field(None, ge=0)


class ProviderConfig(Section):
    """`headers` are sent as they stand. `headers_env` names the environment variable that holds each secret one."""

    base_url: str = Field(pattern=r"^https?://")
    api_key_env: str | None = None
    headers: dict[str, str] = {}
    headers_env: dict[str, str] = {}
    concurrency: int = Field(4, ge=1, le=1024)
    timeout: float = Field(120, gt=0)
    retries: int = Field(4, ge=0, le=20)
    requests_per_minute: float | None = Field(None, gt=0)
    prices: dict[str, Price] = {}

    @model_validator(mode="after")
    def _has_sound_headers(self) -> Self:
        seen = {"authorization"} if self.api_key_env else set()
        for name in [*self.headers, *self.headers_env]:
            if not re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", name, re.ASCII):
                raise ValueError(
                    "a header's name holds only letters, digits and marks such as -, and no space or colon"
                )
            if name.lower() in ("content-length", "content-type", "transfer-encoding"):
                raise ValueError(f"the header {quoted(name)} is set by evalsite")
            if name.lower() in seen:
                raise ValueError(f"the header {quoted(name)} is set twice, among api_key_env, headers and headers_env")
            seen.add(name.lower())
        for name, value in self.headers.items():
            if re.search(r"(authorization|api[-_]?key)$", name, re.IGNORECASE):
                raise ValueError(f"the header {quoted(name)} is a secret, so name its variable in headers_env")
            if not (value.isascii() and value.isprintable()):
                raise ValueError(f"the header {quoted(name)} may hold only printable ASCII")
        return self


class DatasetConfig(Section):
    file: str
    rows: str | None = None
    columns: list[str] | None = None
    encoding: str | None = None
    id: str | None = None
    split: str | None = None
    input: list[str] | None = None
    reference: list[str] | None = None
    output: list[str] = []
    repeat: str | None = None
    fact: list[str] | None = None
    where: list[str] = []

    def programs(self) -> list[tuple[str, str]]:
        return list(map(program_and_field, self.output))


def program_and_field(output: str) -> tuple[str, str]:
    """Of FIELD or PROGRAM=FIELD."""
    program, _, field = output.partition("=")
    return program, field or program


class ModelSettings(Section):
    """`extra` goes into the request's body as it is."""

    model: str | None = None
    temperature: float | None = Field(None, ge=0)
    top_p: float | None = Field(None, ge=0, le=1)
    max_tokens: int | None = Field(None, ge=1)
    max_completion_tokens: int | None = Field(None, ge=1)
    reasoning_effort: str | None = None
    extra: dict[str, Any] = {}

    def sampling(self) -> dict[str, Any]:
        """The settings that were given, as the request takes them."""
        named = set(ModelSettings.model_fields) - {"model", "extra"}
        return self.model_dump(include=named, exclude_none=True) | self.extra


class ProgramConfig(ModelSettings):
    """On a python or exec program, `model` states what it calls; `model = "none"` says that it calls none.

    `corpus` is like `files`, for documents that the program searches and that may rightly hold the answers.
    `messages` is the path of a conversation, which a prompt program sends as turns. `tools` are a list, or its path.
    """

    python: str | None = None
    exec: str | None = None
    prompt: str | None = None
    recorded: str | None = None
    system: str | None = None
    messages: str | None = None
    tools: list[dict[str, Any]] | str | None = None
    returns: dict[str, FieldType] | None = None
    args: dict[str, Any] | None = None
    files: list[str] = []
    corpus: list[str] = []
    interpreter: str | None = None
    provider: str | None = None
    timeout: float = Field(300, gt=0)
    concurrency: int | None = Field(None, ge=1, le=1024)

    @field_validator("tools", mode="before")
    @classmethod
    def _tools_from_json(cls, tools: object) -> object:
        """Schemas are usually at hand as JSON, and may hold a null, which TOML lacks."""
        if not (isinstance(tools, str) and tools.lstrip().startswith(("[", "{"))):
            return tools
        try:
            read = loads(tools)
        except ValueError as fault:
            raise ValueError(f"this is not JSON: {fault}") from None
        read = read if isinstance(read, list) else [read]
        if not all(isinstance(tool, dict) for tool in read):
            raise ValueError('each tool is an object with a "name"')
        return read

    @model_validator(mode="after")
    def _has_one_kind(self) -> Self:
        if len(self._kinds()) != 1:
            note = " (messages makes it a prompt program)" * (self.messages is not None)
            raise ValueError(f"a program needs exactly one of {', '.join(PROGRAM_KINDS)}{note}")
        if self.tools is not None and self.kind != "prompt":
            raise ValueError("only a prompt program can offer tools")
        if self.corpus and self.kind not in ("python", "exec"):
            raise ValueError("only a python or exec program can search a corpus")
        return self

    @property
    def kind(self) -> str:
        return self._kinds()[0]

    def _kinds(self) -> list[str]:
        sends_turns = self.messages is not None
        return [kind for kind in PROGRAM_KINDS if getattr(self, kind) is not None or (kind == "prompt" and sends_turns)]


class JudgeConfig(ModelSettings):
    params: dict[str, FieldType]
    returns: dict[str, FieldType]
    prompt: str


class SandboxConfig(Section):
    use: Literal["auto", "bubblewrap", "landlock", "seatbelt"] = "auto"
    allow_unsandboxed: bool = False
    fork: bool = True
    memory_mb: int = Field(2048, ge=64)


def _variable_name(name: str) -> str:
    """The refusal leaves the text out, since it may be the secret itself."""
    if not (name.isascii() and name.isidentifier()):
        raise ValueError("it must be the name of an environment variable, not what the variable holds")
    return name


VariableName = Annotated[str, AfterValidator(_variable_name)]


class RedactConfig(Section):
    """What is masked in live runs. `key_env` names the variable with the masks' key, which is else in the store."""

    kinds: list[Literal["email", "card", "phone"]] = []
    patterns: list[str] = []
    key_env: VariableName | None = None

    @field_validator("patterns")
    @classmethod
    def _can_match(cls, patterns: list[str]) -> list[str]:
        from gauges.core.metrics.matching import compile_pattern

        for pattern in patterns:
            if compile_pattern(pattern).search(""):
                raise ValueError(f"{quoted(pattern)} matches the empty text. Ask for a character, as with + for *")
            if "\b" in pattern:
                raise ValueError(f"{quoted(pattern)} holds a backspace. Write it in single quotes, which keep \\b")
        return patterns

    @property
    def is_on(self) -> bool:
        return bool(self.kinds or self.patterns)


class WatchConfig(Section):
    """`webhook_env` names the environment variable that holds the URL to which alerts are posted.

    `by` names the meta fields whose segments are watched, in place of all those with few values.
    """

    by: list[Annotated[str, Field(min_length=1, max_length=200)]] | None = Field(None, max_length=32)
    webhook_env: VariableName | None = None


class RetentionConfig(Section):
    """The days after its start at which a live run loses its content, and at which it is removed."""

    content_days: int | None = Field(None, ge=1, le=36_500, strict=True)
    runs_days: int | None = Field(None, ge=1, le=36_500, strict=True)

    @model_validator(mode="after")
    def _is_in_order(self) -> Self:
        if self.content_days and self.runs_days and self.runs_days < self.content_days:
            raise ValueError("runs_days must be at least content_days, since a run's content goes with it")
        return self

    @property
    def is_on(self) -> bool:
        return bool(self.content_days or self.runs_days)


class Config(Section):
    exec_allow: list[str] = []
    default_judge_model: str | None = None
    sandbox: SandboxConfig = Field(default_factory=SandboxConfig)
    redact: RedactConfig = Field(default_factory=RedactConfig)
    watch: WatchConfig = Field(default_factory=WatchConfig)
    retention: RetentionConfig = Field(default_factory=RetentionConfig)
    datasets: dict[str, DatasetConfig] = {}
    providers: dict[str, ProviderConfig] = {}
    programs: dict[str, ProgramConfig] = {}
    judges: dict[str, JudgeConfig] = {}
    metrics: dict[str, dict[str, dict[str, Any]]] = {}

    @model_validator(mode="after")
    def _declares_outputs(self) -> Self:
        """Each of a dataset's `output` stands for a recorded program. One with repeats is stored with its dataset."""
        for name, dataset in self.datasets.items():
            if dataset.repeat and not dataset.output:
                raise ValueError(f"dataset {name} has a repeat, so it needs an output")
            for program, column in dataset.programs():
                recorded = ProgramConfig(recorded=f"meta.{column}")
                if not dataset.repeat:
                    self.programs.setdefault(program, recorded)
                is_other = program in self.programs and self.programs[program].recorded != recorded.recorded
                if is_other or self.program_names.count(program) > 1:
                    raise ValueError(f"the output {quoted(program)} of dataset {name} has another program's name")
        return self

    @property
    def own_secrets(self) -> list[str]:
        """The environment variables that are for evalsite alone, and that no program gets."""
        return [name for name in (self.redact.key_env, self.watch.webhook_env) if name]

    @property
    def program_names(self) -> list[str]:
        folded = (program for each in self.datasets.values() if each.repeat for program, _ in each.programs())
        return [*self.programs, *folded]

    @field_validator("providers", mode="before")
    @classmethod
    def _know_vendors(cls, sections: Any) -> Any:
        """A vendor's usual key goes only to its own address, so a section with a base_url takes neither."""
        if not isinstance(sections, dict):
            return sections
        return sections | {
            name: {"base_url": VENDORS[name].base_url, "api_key_env": VENDORS[name].api_key_env} | section
            for name, section in sections.items()
            if name in VENDORS and isinstance(section, dict) and "base_url" not in section
        }
