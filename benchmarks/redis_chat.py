"""Made-up conversations for the Redis benchmarks. No two messages are alike, so no cache helps."""

from random import Random

Message = dict[str, str]

WORDS = """
the a to of and in is it you that for on with as can this we will be at your have from or about
order delivery parcel refund invoice address account payment card warehouse courier tomorrow week
size colour return label price discount stock item shipping tracking number please thanks check
arrived ordered changed expected confirm cancel replace update before after usually already still
""".split()  # noqa: SIM905 - as a list it would take a page


def sentence(rng: Random, words: int) -> str:
    return " ".join(rng.choices(WORDS, k=words)).capitalize() + rng.choice("..?")


def conversation(rng: Random, messages: int, words: int = 50) -> list[Message]:
    """A user and an assistant by turns, in messages of `words` words on average."""
    made = []
    for n in range(messages):
        count = rng.randint(words // 2, words * 3 // 2)
        text = " ".join(sentence(rng, min(12, left)) for left in range(count, 0, -12))
        made.append({"role": "assistant" if n % 2 else "user", "content": text})
    return made
