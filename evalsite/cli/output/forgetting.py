"""What `forget` takes, and what it leaves, as text."""

from evalsite.cli.output.terminal import print_table, tell
from gauges.core.wording import counted
from runs.actions.forgetting import ForgetDetails
from runs.reports.forgetting import count_sentence, pins_sentence, remains_sentences
from runs.results.forgetting import ForgetCount


def print_count(count: ForgetCount) -> None:
    tell(f"To forget: {count_sentence(count)}.", bold=True)
    if count.first and count.last:
        tell(f"They started from {count.first:%Y-%m-%d %H:%M} to {count.last:%Y-%m-%d %H:%M} UTC.")
    if count.gone:
        tell(f"Gone already: {', '.join(count.gone)}.")
    if count.unfinished:
        tell("An earlier forget was cut short, and is finished with this one.")
    for caution in count.cautions:
        tell(f"Warning: {caution}")
    if count.pinned:
        tell()
        pinned = counted(len(count.pinned), "pinned run")
        tell(f"Among them: {pinned}." if count.pins else f"Kept, unless you add --pins: {pinned}.", bold=True)
        rows = (
            [pin.run, pin.name, "" if pin.in_force else "unpinned, but in earlier versions"] for pin in count.pinned
        )
        print_table(("run", "pin", "note"), rows)
        tell(pins_sentence(count))


def print_outcome(done: ForgetDetails, *, deletes_copies: bool) -> None:
    tell()
    if done.forgotten:
        erased = " The store was rewritten without their text." if done.erases and not done.is_empty else ""
        tell(f"Forgot {counted(done.runs, 'live run')}.{erased}", bold=True)
    if done.copies:
        tell(
            "These copies of the store are deleted too:"
            if deletes_copies
            else "These copies of the store still hold the runs of their time. --copies deletes them:"
        )
        for name in done.copies:
            tell(f"  .evalsite/{name}")
    for sentence in remains_sentences(erases=done.erases):
        tell(sentence)
