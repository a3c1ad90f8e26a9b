"""What has to change in exercises/summaries.py."""

from docs.lessons.exercises import summaries
from docs.lessons.stages.python.summary import shortened


class Memory(summaries.Memory):
    def commit(self, thread, read, summary, covered):
        # In a database there is no `is`: give each thread a random version id, and compare those.
        if self.logs.get(thread) is read and covered > read.covered and summary.strip():
            super().commit(thread, read, shortened(summary, self.max_tokens / 4), covered)
