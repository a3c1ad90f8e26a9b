// Stage 5: expiry and erasure.

import { key } from "./log.mjs";
import { Memory as LongTerm } from "./long_term.mjs";

export class Memory extends LongTerm {
  static capabilities = [...LongTerm.capabilities, "expiry", "erasure"];
  static settings = [...LongTerm.settings, "ttl"];

  // Every read and write comes through here, so none of them can see an expired thread.
  load(thread) {
    const log = super.load(thread);
    if (this.world.now() < (log.expiresAt ?? Infinity)) return log;
    this.store.delete(key(thread));
    return this.newLog();
  }

  afterAdd(thread, log, messages) {
    super.afterAdd(thread, log, messages);
    this.renew(log);
  }

  afterPop(log) {
    super.afterPop(log);
    this.renew(log);
  }

  renew(log) {
    log.expiresAt = this.settings.ttl ? this.world.now() + this.settings.ttl : null;
  }

  forget({ user, id }) {
    return this.store.transaction(() => {
      const held = this.loadUser(user); // A stranger's id is not among this user's records.
      held.records = held.records.filter((record) => record.id !== id);
      this.store.put(key(user), held);
    });
  }

  // This needs no tombstone, because every late write already makes a comparison. A summary is stored
  // only if its thread has the same version, and facts are stored only if their job is still queued.
  // Erasing the user removes both the versions and the jobs.
  erase({ user }) {
    return this.store.transaction(() => {
      this.store.delete(key(user));
      for (const thread of this.owners(3)) {
        if (key(thread.slice(0, 2)) === key(user)) this.store.delete(key(thread));
      }
    });
  }
}
