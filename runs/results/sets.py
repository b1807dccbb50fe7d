"""A set of evaluations as one piece of work."""

from dataclasses import dataclass

from runs.models import Evaluation, State
from runs.results.evaluations import EvaluationEntry, all_evaluations, evaluation_entry, find_evaluation
from runs.results.summaries import up_to_date

# A set has the first of these that a member has.
DECISIVE_FIRST = (State.RUNNING, State.QUEUED, State.FAILED, State.PAUSED, State.CANCELLED, State.FINISHED)


@dataclass(frozen=True)
class SetDetails:
    """`evaluations` are its members, without those that were archived. What those spent is still in `spent`.

    `reason` says why it stopped. `spent` is in USD, and leaves out the `unknown_calls`.
    """

    id: int
    status: State
    reason: str
    done: int
    total: int
    spend_cap: float | None
    spent: float
    unknown_calls: int
    evaluations: list[EvaluationEntry]


class EvaluationSet:
    """The set of an evaluation as it is now. One that is in no set is its only member.

    `members` go on together and are ranked. The `left_out` ones were archived, which counts only while some are not.
    """

    def __init__(self, evaluation: Evaluation) -> None:
        self.id = evaluation.set_id or evaluation.pk
        found = evaluation.members.select_related("program_version__program", "dataset_version__dataset")
        everyone = list(up_to_date(found))
        self.members = [each for each in everyone if not each.archived] or everyone
        self.left_out = [each for each in everyone if each not in self.members]
        self.lead = min(self.members, key=lambda each: DECISIVE_FIRST.index(State(each.status)))
        self.done, self.total = sum(each.done for each in self.members), sum(each.total for each in self.members)
        self.spent = sum(each.spent for each in everyone)
        self.unknown_calls = sum(each.unknown_calls for each in everyone)

    @property
    def ids(self) -> list[str]:
        return [str(each.pk) for each in self.members]

    @property
    def can_be_ranked(self) -> bool:
        return len(self.members) > 1 and self.lead.is_finished

    def details(self) -> SetDetails:
        return SetDetails(
            id=self.id,
            status=State(self.lead.status),
            reason=self.lead.reason,
            done=self.done,
            total=self.total,
            spend_cap=self.lead.spend_cap,
            spent=self.spent,
            unknown_calls=self.unknown_calls,
            evaluations=[evaluation_entry(each) for each in self.members],
        )


def find_set(id: int) -> EvaluationSet:
    """By the id of any member, or by its own, which outlives the first member."""
    return EvaluationSet(all_evaluations().filter(set_id=id).first() or find_evaluation(id))
