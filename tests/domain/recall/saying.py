"""Short ways to put things into a user's memory, and to see what comes back."""

import math
from datetime import datetime, timezone


def day(month, number):
    return datetime(2024, month, number, 9, tzinfo=timezone.utc)


def say(user, thread, *lines, at=None):
    """A line is "Ann: text" for a person, "assistant: text", or the user's bare text."""
    messages = []
    for line in lines:
        who, colon, text = line.partition(": ")
        if not colon:
            messages.append({"role": "user", "content": line})
        elif who == "assistant":
            messages.append({"role": "assistant", "content": text})
        else:
            messages.append({"role": "user", "name": who, "content": text})
    user.thread(thread).add(messages, at=at)


def found(user, query, **options):
    return [record.text for record in user.recall(query, **options)]


class Compass:
    """An embedder whose cosines a test can choose: a text's vector is its angle in degrees."""

    name = "compass"
    threshold = 0.5

    def __init__(self, **degrees):
        self.degrees = degrees
        self.asked = []

    def embed(self, texts):
        self.asked += texts
        angles = [math.radians(self.degrees.get(text.split()[0], 180)) for text in texts]
        return [[math.cos(angle), math.sin(angle)] for angle in angles]
