"""Made-up conversations for the Redis benchmarks. No two messages are alike, so no cache helps."""

WORDS = """
the a to of and in is it you that for on with as can this we will be at your have from or about
order delivery parcel refund invoice address account payment card warehouse courier tomorrow week
size colour return label price discount stock item shipping tracking number please thanks check
arrived ordered changed expected confirm cancel replace update before after usually already still
""".split()  # noqa: SIM905 - as a list it would take a page


def sentence(rng, words):
    return " ".join(rng.choices(WORDS, k=words)).capitalize() + rng.choice("..?")


def conversation(rng, messages, words=50):
    """A user and an assistant by turns, in messages of `words` words on average."""
    made = []
    for n in range(messages):
        count = rng.randint(words // 2, words * 3 // 2)
        text = " ".join(sentence(rng, min(12, left)) for left in range(count, 0, -12))
        made.append({"role": "assistant" if n % 2 else "user", "content": text})
    return made
