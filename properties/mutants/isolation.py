"""Mutants of rules I1 to I3."""

from properties.mutants import breaks
from properties.mutants.plain import Plain


@breaks("I1")
class JoinsIdsWithColons(Plain):
    def key(self, ids):
        return ":".join(ids)


@breaks("I1")
class FoldsCase(Plain):
    def key(self, ids):
        return tuple(id.lower() for id in ids)


@breaks("I2")
class ClearsByThreadId(Plain):
    def clear(self, thread):
        self.logs = {key: log for key, log in self.logs.items() if key[2] != thread[2]}


@breaks("I2")
class ListsThreadsByPrefix(Plain):
    def threads(self, user):
        return [key[2] for key in self.logs if key[0] == user[0] and key[1].startswith(user[1])]


@breaks("I2")
class CachesContextsByThreadId(Plain):
    def __init__(self, world, **settings):
        super().__init__(world, **settings)
        self.contexts = {}

    def context(self, thread):
        version = (thread[2], self.live(thread).seq)
        return self.contexts.setdefault(version, super().context(thread))


@breaks("I2")
class PinsForEveryone(Plain):
    def notes(self, thread):
        return [record.text for record in self.records if record.pinned]


@breaks("I2")
class ForgetsForAnyone(Plain):
    def forget(self, user, id):
        self.drop(lambda record: record.id == id)


@breaks("I2")
class LetsMetadataNameTheOwner(Plain):
    def remember(self, user, text, *, metadata=None, **options):
        fields = {"user_id": user[1], **(metadata or {})}
        return super().remember((user[0], fields["user_id"]), text, **options)


@breaks("I2")
class KeepsAllThreadsUnderOneTtl(Plain):
    def renew(self, log):
        for each in [log, *self.logs.values()]:
            super().renew(each)


@breaks("I2")
class SharesOneSummary(Plain):
    def notes(self, thread):
        return [log.summary for log in self.logs.values() if log.summary]


@breaks("I3")
class FiltersAfterTheTopK(Plain):
    def search(self, user, query, k):
        return [r for r in self.best(self.records, query, k) if r in self.candidates(user)]
