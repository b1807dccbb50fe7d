"""A program instrumented with the real OpenTelemetry SDK, which answers each question with two model calls.

python traced_app.py --endpoint URL --header "Authorization=Bearer TOKEN" --model-url URL --convention genai QUESTION...

Each question is one trace of the service "support bot", with the scenario Q-1, Q-2, ... and the model "small".
Every span is exported as it ends, so a trace arrives in several requests, with its root last.
"""

import argparse
import os

from openai import OpenAI
from opentelemetry.exporter.otlp.proto.http import Compression
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor


def instrument(convention, provider):
    if convention == "genai":
        os.environ["OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"] = "span_only"
        from opentelemetry.instrumentation.genai.openai import OpenAIInstrumentor
    else:
        from openinference.instrumentation.openai import OpenAIInstrumentor
    OpenAIInstrumentor().instrument(tracer_provider=provider)


def answer(client, question):
    def ask(text):
        messages = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": text}]
        return client.chat.completions.create(model="small", messages=messages).choices[0].message.content

    return ask(f"Polish: {ask(question)}")


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--endpoint", required=True, help="the whole URL, ending in /v1/traces")
    parser.add_argument("--header", action="append", default=[], metavar="NAME=VALUE")
    parser.add_argument("--model-url", required=True)
    parser.add_argument("--convention", action="append", required=True, choices=["genai", "openinference"])
    parser.add_argument("questions", nargs="+")
    options = parser.parse_args()

    headers = dict(header.split("=", 1) for header in options.header)
    exporter = OTLPSpanExporter(endpoint=options.endpoint, headers=headers, compression=Compression.Gzip)
    provider = TracerProvider(resource=Resource.create({"service.name": "support bot"}))
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    for convention in options.convention:
        instrument(convention, provider)

    client = OpenAI(base_url=options.model_url, api_key="unused", max_retries=0)
    tracer = provider.get_tracer(__name__)
    for number, question in enumerate(options.questions, 1):
        with tracer.start_as_current_span("answer", attributes={"evalsite.scenario": f"Q-{number}"}):
            answer(client, question)
    provider.shutdown()


if __name__ == "__main__":
    main()
