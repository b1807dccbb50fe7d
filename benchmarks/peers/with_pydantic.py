"""pydantic-evals, which keeps its results in memory. They are written to one file at the end."""

from dataclasses import dataclass
from pathlib import Path

from pydantic_evals import Case, Dataset
from pydantic_evals.evaluators import Evaluator, EvaluatorContext
from pydantic_evals.reporting import EvaluationReportAdapter
from scorers import CASES, CONCURRENCY, MODEL_URL, scores

if MODEL_URL:
    import openai

    chat = openai.AsyncOpenAI(base_url=MODEL_URL, api_key="unused").chat.completions


@dataclass
class Scores(Evaluator):
    def evaluate(self, ctx: EvaluatorContext) -> dict[str, float]:
        return scores(ctx.output, ctx.expected_output)


async def program(text: str) -> str:
    if not MODEL_URL:
        return text
    completion = await chat.create(model="echo", messages=[{"role": "user", "content": f"<q>{text}</q>"}])
    return completion.choices[0].message.content


cases = [Case(inputs=case["text"], expected_output=case["expected"]) for case in CASES]
dataset = Dataset(name="cases", cases=cases, evaluators=[Scores()])
report = dataset.evaluate_sync(program, progress=False, max_concurrency=CONCURRENCY if MODEL_URL else None)
Path("results.json").write_bytes(EvaluationReportAdapter.dump_json(report))
exact = [case.scores["exact"].value for case in report.cases]
print(f"\n[{len(exact)}, {sum(exact) / len(exact)}]")
