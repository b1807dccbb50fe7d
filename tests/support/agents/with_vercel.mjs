import { openai } from "@ai-sdk/openai";
import { OTLPTraceExporter } from "@opentelemetry/exporter-trace-otlp-proto";
import { resourceFromAttributes } from "@opentelemetry/resources";
import { BatchSpanProcessor, NodeTracerProvider } from "@opentelemetry/sdk-trace-node";
import { generateText, stepCountIs, tool } from "ai";
import { z } from "zod";

const provider = new NodeTracerProvider({
  resource: resourceFromAttributes({ "service.name": process.env.OTEL_SERVICE_NAME }),
  spanProcessors: [new BatchSpanProcessor(new OTLPTraceExporter())],
});
provider.register();
const recorded = !("NO_CONTENT" in process.env);
await generateText({
  model: openai.chat("small"),
  system: "You book flights.",
  prompt: "Book me to Oslo.",
  tools: {
    find_flight: tool({ inputSchema: z.object({ city: z.string() }), execute: async () => ({ flight: "SK1" }) }),
    book: tool({
      inputSchema: z.object({ flight: z.string(), seat: z.number() }),
      execute: async () => { throw new Error("sold out"); },
    }),
  },
  stopWhen: stepCountIs(5),
  experimental_telemetry: {
    isEnabled: true,
    recordInputs: recorded,
    recordOutputs: recorded,
    metadata: { sessionId: "s-1", userId: "u-1", region: "de" },
  },
});
await provider.shutdown();
