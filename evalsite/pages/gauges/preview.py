"""What stands beside the gauge form: its text, what is wrong with it so far, and what saving would do."""

from collections.abc import Iterator
from typing import Any

from evalsite.pages.gauges.editor import Form
from evalsite.pages.gauges.judge_fields import UNNAMED
from evalsite.pages.responses import problems_in
from gauges.core.config_file import to_toml
from gauges.core.gauge import ViaLabels
from gauges.drafts import GaugeDraft
from runs.actions.gauges import derived_changes, saving_outcome
from runs.results.fitting import labelled_cases
from runs.results.paths import datasets_by_field, unseen_paths

MOST_NAMED = 5


def preview(form: Form) -> dict[str, Any]:
    """A field that is merely empty so far is no problem yet."""
    proposal, check, draft = form.proposal, form.proposal.check, form.draft
    is_named = form.edited or proposal.spec.name != UNNAMED
    faults = [error for errors in form.errors.as_data().values() for error in errors if error.code != "missing"]
    derived = derived_changes(draft) if draft and is_named else []
    return {
        "proposal": proposal,
        "check_toml": check and to_toml(("metrics", check.judge.name, check.judge.version), check.definition),
        "problems": problems_in(faults),
        "model": draft and draft.frozen.model,
        "outcome": saving_outcome(draft) if draft and is_named else "",
        "derived": derived,
        "blanked": [change.gauge for change in derived if change.is_new],
        "misfits": [*_missing_fields(draft), *_stray_labels(draft)] if draft else [],
    }


def _missing_fields(draft: GaugeDraft) -> Iterator[str]:
    yield from (each.sentence for each in unseen_paths(draft.frozen.paths))
    for path in draft.frozen.paths:
        having, lacking = datasets_by_field(path)
        lacking = [name for name in lacking if name in (draft.spec.datasets or lacking)]
        if having and lacking:
            yield f"{path} is missing from {', '.join(lacking[:MOST_NAMED])}, so this gauge cannot judge there."


def _stray_labels(draft: GaugeDraft) -> Iterator[str]:
    if not isinstance(draft.spec.judge, ViaLabels):
        return
    labelled = list(labelled_cases(draft))
    if without := [name for name in draft.spec.datasets if name not in labelled]:
        yield f"These labels match no case's id in {', '.join(without[:MOST_NAMED])}."
    if len(labelled) > 1 and not draft.spec.datasets:
        yield f"These labels match ids in each of {', '.join(labelled[:MOST_NAMED])}. Say which they are for."
