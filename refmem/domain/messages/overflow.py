"""Recognise a provider's "too many tokens" error, so that a caller can ask for a smaller context.

Providers share no error class or code for it, and refmem imports none of their SDKs, so this
reads what the error is called and what it says. A rate limit also speaks of tokens, and a smaller
context is no cure for it: no phrase here may match one.
"""

_PHRASES = (
    "context_length_exceeded",  # OpenAI
    "exceeds the context window",  # OpenAI's Responses API, and refmem's own adapter
    "maximum context length",  # OpenAI, vLLM
    "longer than the maximum model length",  # vLLM
    "too long to fit into the model",  # vLLM
    "prompt is too long",  # Anthropic
    "exceed context limit",  # Anthropic, when the reply has no room
    "exceed_context_size_error",  # llama-server
    "exceeds the available context size",  # llama-server
    "too large to process",  # llama-server's embeddings
    "exceeds the maximum number of tokens allowed",  # Gemini
    "but model only supports up to",  # Gemini on Vertex AI
    "range of input length should be",  # Qwen
    "input is too long",  # Bedrock
    "too many input tokens",  # Bedrock
    "maximum prompt length",  # xAI
    "reduce the length of the messages",  # Groq, Cerebras
    "longer than the model's context length",  # Together, SGLang
    "exceeds the maximum allowed input length",  # OpenRouter
    "exceeded model token limit",  # Kimi
    "context window exceeds limit",  # MiniMax
    "context_window_exceeded",  # GLM
    "prompt 超长",  # GLM
    "prompt too long",  # Ollama
    "greater than the context length",  # LM Studio
)
_CLASSES = {"ContextOverflowError", "ContextWindowExceededError"}  # LangChain's and LiteLLM's


def is_context_overflow(error: BaseException) -> bool:
    """Whether `error`, or an error that caused it, says that the model's window is too small."""
    seen: list[BaseException] = []
    cause: BaseException | None = error
    while cause is not None and cause not in seen:
        said = f"{getattr(cause, 'code', '')} {getattr(cause, 'body', '')} {cause}".lower()
        classes = {each.__name__ for each in type(cause).__mro__}
        if classes & _CLASSES or any(phrase in said for phrase in _PHRASES):
            return True
        seen.append(cause)
        cause = cause.__cause__
    return False
