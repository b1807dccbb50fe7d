"""Every check by its name, described for forms and docs."""

from dataclasses import dataclass

from gauges.core.jsontext import JSON
from gauges.core.metrics import (
    choice,
    editing,
    matching,
    numeric,
    retrieval,
    shape,
    similarity,
    structure,
    terms,
    tools,
    verdicts,
)
from gauges.core.metrics.check import ROLES, Check


@dataclass(frozen=True)
class Option:
    name: str
    description: str
    required: bool
    default: JSON


@dataclass(frozen=True)
class CheckKind:
    group: str
    model: type[Check]

    @property
    def description(self) -> str:
        return (self.model.__doc__ or "").splitlines()[0]

    @property
    def options(self) -> list[Option]:
        """Its own options. Every check also takes `candidate`, `source` and `reference`."""
        return [
            Option(
                field.alias or name,
                field.description or "",
                field.is_required(),
                None if field.is_required() else field.default,
            )
            for name, field in self.model.model_fields.items()
            if name not in ROLES
        ]


CHECKS = {
    "exact_match": CheckKind("general", matching.ExactMatch),
    "label": CheckKind("general", matching.Label),
    "contains": CheckKind("general", matching.Contains),
    "regex": CheckKind("general", matching.Regex),
    "numeric_match": CheckKind("general", numeric.NumericMatch),
    "choice": CheckKind("general", choice.Choice),
    "is_true": CheckKind("general", verdicts.IsTrue),
    "json_valid": CheckKind("general", structure.JsonValid),
    "json_schema": CheckKind("general", structure.JsonSchema),
    "overlap": CheckKind("general", similarity.Overlap),
    "token_f1": CheckKind("general", similarity.TokenF1),
    "rouge_l": CheckKind("general", similarity.RougeL),
    "recall_at_k": CheckKind("retrieval", retrieval.RecallAtK),
    "mrr": CheckKind("retrieval", retrieval.Mrr),
    "ndcg": CheckKind("retrieval", retrieval.Ndcg),
    "tool_calls": CheckKind("tools", tools.ToolCalls),
    "no_tool_errors": CheckKind("tools", tools.NoToolErrors),
    "required_terms": CheckKind("terms", terms.RequiredTerms),
    "forbidden_terms": CheckKind("terms", terms.ForbiddenTerms),
    "required_literals": CheckKind("terms", terms.RequiredLiterals),
    "forbidden_literals": CheckKind("terms", terms.ForbiddenLiterals),
    "changed": CheckKind("editing", editing.Changed),
    "scope": CheckKind("editing", editing.Scope),
    "edit_decision": CheckKind("editing", editing.EditDecision),
    "edit_progress": CheckKind("editing", editing.EditProgress),
    "not_empty": CheckKind("shape", shape.NotEmpty),
    "no_helper_text": CheckKind("shape", shape.NoHelperText),
    "no_prompt_fragments": CheckKind("shape", shape.NoPromptFragments),
    "no_placeholders": CheckKind("shape", shape.NoPlaceholders),
    "no_markdown": CheckKind("shape", shape.NoMarkdown),
    "balanced_quotes": CheckKind("shape", shape.BalancedQuotes),
    "same_terminal_punctuation": CheckKind("shape", shape.SameTerminalPunctuation),
    "single_sentence": CheckKind("shape", shape.SingleSentence),
    "proportionate_length": CheckKind("shape", shape.ProportionateLength),
}
