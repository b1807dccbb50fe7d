import pytest

from gauges.core.record import Record
from tests.support.metrics import judged

CITIES = ["Rome", "Paris", "Vitamin C", "Oslo"]


def judgment(output, reference, **options):
    metric = {"edition": 2, "reference": "reference", "weights": {"choice": {"weight": 1, **options}}}
    return judged(metric, Record(input={"choices": CITIES}, output=output, reference=reference))


PICKS = {
    "A": ["A", "The answer is A because it fits.", "A. Rome", "Answer: A\nB is too far north."],
    "B": [
        *("b", "(B)", "**B.**", "B) Paris", "Option B", r"So $\boxed{\text{B}}$", "答案是B。", '{"answer": "B"}'),
        *("A good guess is Rome, but the answer is (B).", "The answer is A. No, wait. Final answer: **B**"),
        *("A. Rome is wrong\nB. Paris fits\n\nAnswer: B", "I think B", "B is correct.", "Hmm.\nB", "answer: b"),
        *("The answer is B, and I am sure.", "I would choose option B, not A.", "It must be (B), the capital."),
    ],
    None: [
        *("", "A capital is a city.", "I cannot tell.", "Answer: A or B", "The answer is a city.", "A or B", "A, B"),
        *("The answer is not B", "A. Rome\nB. Paris", "(A) or (B)", "Vitamin C helps.", "Answer: I think so"),
        *("Neither A nor B is correct.", "Option B is wrong.", "The answer is Berlin.", "Answer: A, B"),
    ],
}

PICKS["A"] += ["Answer: A Paris", "The answer is A given the data", "A. B cells", "B is wrong so the answer is A"]
PICKS["B"] += ["Correct answer: B\nIncorrect answer: A", "The answer is B.\n\nA common wrong answer is C."]
PICKS["B"] += ["The answer to the question is B. Paris", "The correct answer is likely B", "正确选项是B"]
PICKS[None] += ["A. Rome or B. Paris", "(B) Paris and (A) Rome"]
PICKS["B"] += ["The answer is not A, it's B."]
PICKS["B"] += ["**B. Paris**\n\nA. Rome is wrong.\nC. Oslo is not in France."]
PICKS["B"] += ["**B. Paris**\n\nWhy the others are wrong:\nA. Rome is in Italy.\nC. Oslo is in Norway."]
PICKS["B"] += ["**B. Paris**\n\nA and C are wrong."]
PICKS["C"] = ["C. E. coli", "<answer>C</answer>"]
PICKS[None] += ["I don't think the answer is A.", "Answer: A city in France", "A. Rome\nB. None of the above"]


@pytest.mark.parametrize("letter", PICKS)
def test_the_option_that_a_reply_picks(letter):
    picks = {reply: [each for each in "ABCDI" if judgment(reply, each).score] for reply in PICKS[letter]}
    assert {reply: found for reply, found in picks.items() if found != ([letter] if letter else [])} == {}


@pytest.mark.parametrize(
    ("output", "reference", "numbering", "score"),
    [
        ("paris.", "B", "letters", 1),
        ("It is surely Paris, on the Seine", "(b)", "letters", 1),
        ("Paris or Rome", "B", "letters", 0),
        ("It is not Paris", "B", "letters", 0),
        ("C", "Vitamin C", "letters", 1),
        ("D", ["A", "D"], "letters", 1),
        ("A", 0, "from_0", 1),
        ("A", "1", "from_1", 1),
        ("A", 0, "from_1", None),
        ("E", "E", "letters", None),
    ],
)
def test_options_may_be_named_by_text_or_number(output, reference, numbering, score):
    assert judgment(output, reference, options="input.choices", numbering=numbering).score == score


def test_a_number_in_the_reference_is_not_guessed_at():
    assert 'set numbering = "from_0" or "from_1"' in judgment("B", 1).reason
