"""The suite's models as LangChain models, which both LangGraph and mem0 accept."""

from collections.abc import Callable

from langchain_core.embeddings import Embeddings
from langchain_core.language_models import SimpleChatModel

from refmem.conformance.world import word_vector


class Chat(SimpleChatModel):
    answer: Callable[[str], str]

    @property
    def _llm_type(self):
        return "scripted"

    def _call(self, messages, stop=None, run_manager=None, **options):
        return self.answer(messages[-1].text)


class Embedder(Embeddings):
    def embed_query(self, text):
        return word_vector(text)

    def embed_documents(self, texts):
        return [word_vector(text) for text in texts]
