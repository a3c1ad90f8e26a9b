"""Lesson 6. It knows a retry by its id, and is too quick to call something a retry."""


class Memory:
    capabilities = ("log",)

    def __init__(self, world):
        self.logs = {}
        self.seen = {}  # the messages of each add, by its id

    def add(self, thread, messages, id=None):
        if id in self.seen:
            return
        self.seen[id] = messages
        self.logs.setdefault(thread, []).extend(messages)

    def messages(self, thread):
        return self.logs.get(thread, [])
