"""Exact counts for OpenAI's models, through tiktoken."""

import tiktoken

from refmem.domain.errors import ConfigError
from refmem.domain.messages.tokens import Tokenizer

# tiktoken's time grows with the square of an unbroken run such as "aaaa…", and a long enough one
# overflows its stack. A cut between slices can add a token, which errs on the safe side.
SLICE_CHARS = 20_000


def tokenizer(encoding: str) -> Tokenizer:
    if encoding not in (known := tiktoken.list_encoding_names()):
        raise ConfigError(f"tiktoken has no encoding {encoding!r}. Use one of: {', '.join(known)}")
    try:
        encode = tiktoken.get_encoding(encoding).encode_ordinary  # "<|endoftext|>" is just text
    except (OSError, ValueError) as error:
        raise ConfigError(
            f"tiktoken could not download {encoding}. Without a network, point TIKTOKEN_CACHE_DIR "
            f"at a folder that holds it: {error}"
        ) from None

    def count(text: str) -> int:
        starts = range(0, len(text), SLICE_CHARS)
        return sum(len(encode(text[start : start + SLICE_CHARS])) for start in starts)

    return count
