"""Calls to OpenAI-compatible model servers, and what they cost."""
