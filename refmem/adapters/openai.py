"""The documented home of the OpenAI adapters, which are written in `models/openai.py`."""

from refmem.adapters.models.openai import OpenAIChat, OpenAIEmbedder

__all__ = ["OpenAIChat", "OpenAIEmbedder"]
