"""dspy.Evaluate, which keeps its results in memory and writes one file at the end."""

import dspy
from scorers import CASES, CONCURRENCY, MODEL_URL, scores


class Instant(dspy.Module):
    def forward(self, text: str) -> dspy.Prediction:
        return dspy.Prediction(answer=text)


def metric(example: dspy.Example, prediction: dspy.Prediction, trace: object = None) -> float:
    prediction.scores = scores(prediction.answer, example.expected)
    return prediction.scores["exact"]


dspy.configure_cache(enable_disk_cache=False, enable_memory_cache=False)
wrapping = "<q>{}</q>" if MODEL_URL else "{}"
examples = [dspy.Example(text=wrapping.format(c["text"]), expected=c["expected"]).with_inputs("text") for c in CASES]
if MODEL_URL:
    dspy.configure(lm=dspy.LM("openai/echo", model_type="chat", api_base=MODEL_URL, api_key="unused", cache=False))
threads = CONCURRENCY if MODEL_URL else None
evaluate = dspy.Evaluate(devset=examples, metric=metric, num_threads=threads, save_as_json="results.json")
evaluated = evaluate(dspy.Predict("text -> answer") if MODEL_URL else Instant())
print(f"\n[{len(evaluated.results)}, {evaluated.score / 100}]")
