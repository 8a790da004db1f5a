"""The request of each API that Pi speaks, by Pi's name for it."""

from collections.abc import Mapping

from leverframe.hosts.carrier.requests import Layout

_RESPONSES = Layout(max_tokens="max_output_tokens")
_GOOGLE = Layout(
    temperature="config.temperature",
    max_tokens="config.maxOutputTokens",
    options="config",
    metadata="config.labels",
)
LAYOUTS: Mapping[str, Layout] = {
    "anthropic-messages": Layout(),
    "openai-completions": Layout(max_tokens="max_completion_tokens max_tokens"),
    "openai-responses": _RESPONSES,
    "azure-openai-responses": _RESPONSES,
    "openai-codex-responses": _RESPONSES,
    "mistral-conversations": Layout(max_tokens="maxTokens"),
    "google-generative-ai": _GOOGLE,
    "google-vertex": _GOOGLE,
    "bedrock-converse-stream": Layout(
        model="modelId",
        temperature="inferenceConfig.temperature",
        max_tokens="inferenceConfig.maxTokens",
        options="additionalModelRequestFields",
        metadata="requestMetadata",
    ),
}
