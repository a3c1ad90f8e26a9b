"""Stage 5: expiry and erasure."""

from docs.lessons.stages.python import long_term
from docs.lessons.stages.python.log import key


class Memory(long_term.Memory):
    capabilities = (*long_term.Memory.capabilities, "expiry", "erasure")

    def __init__(self, world, ttl=None, **settings):
        super().__init__(world, **settings)
        self.ttl = ttl

    def load(self, thread):
        """Every read and write comes through here, so none of them can see an expired thread."""
        log = super().load(thread)
        if log.get("expires_at") is not None and self.world.now() >= log["expires_at"]:
            self.store.delete(key(thread))
            return self.new_log()
        return log

    def after_add(self, thread, log, messages):
        super().after_add(thread, log, messages)
        self.renew(log)

    def after_pop(self, log):
        super().after_pop(log)
        self.renew(log)

    def renew(self, log):
        log["expires_at"] = None if self.ttl is None else self.world.now() + self.ttl

    def forget(self, user, id):
        with self.store.transaction():
            held = self.load_user(user)  # A stranger's id is not among this user's records.
            held["records"] = [record for record in held["records"] if record["id"] != id]
            self.store.put(key(user), held)

    def erase(self, user):
        """This needs no tombstone, because every late write already makes a comparison.

        A summary is stored only if its thread has the same version, and facts are stored only if
        their job is still queued. Erasing the user removes both the versions and the jobs.
        """
        with self.store.transaction():
            self.store.delete(key(user))
            for thread in self.owners(3):
                if thread[:2] == tuple(user):
                    self.store.delete(key(thread))
