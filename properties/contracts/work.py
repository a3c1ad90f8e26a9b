"""The `Queue` port. It promises no order among due jobs, and no `due_at` for a leased one."""

import pytest

from properties.contracts.driving import ALICE, AWKWARD, BOB, CHAT, LOOKALIKES, NOW, NeedsStore, job
from refmem.domain.jobs import summary_job_id
from refmem.domain.scope import Scope

WAYS_TO_QUEUE = {
    "enqueue": lambda s, each: s.enqueue(each),
    "append": lambda s, each: s.add(str(each), jobs=(each,)),
    "commit": lambda s, each: s.edit(jobs=[each]),
}
any_way = pytest.mark.parametrize("queue", WAYS_TO_QUEUE.values(), ids=WAYS_TO_QUEUE)


class WorkQueueContract(NeedsStore):
    def test_a_job_comes_back_field_for_field(self, s):
        scope = Scope(AWKWARD, AWKWARD)
        sent = job(
            "j-1", scope=scope, thread=AWKWARD, ids=("a", "b"), used=("c",), budget=9, room=4
        )
        s.enqueue(sent)
        assert s.jobs(scope) == [sent]
        assert s.claim(NOW, 60)._replace(due_at=NOW) == sent._replace(attempts=1)

    @any_way
    def test_a_job_is_claimed_once_it_is_due(self, s, queue):
        assert s.claim(NOW, 60) is None
        queue(s, job("j", due_at=NOW + 10))
        assert s.claim(NOW + 9, 60) is None
        assert s.claim(NOW + 10, 60).id == "j"

    def test_a_job_that_is_queued_as_started_stays_so(self, s):
        s.enqueue(job("j", "index", attempts=1))
        assert s.claim(NOW, 60).attempts == 2

    def test_a_job_can_be_handed_back_with_no_error(self, s):
        s.add("a")
        s.enqueue(job(summary_job_id(CHAT.thread), "summarize", thread=CHAT.thread))
        s.fail(s.claim(NOW, 60), "", NOW)
        assert (s.tail().summary_work, s.claim(NOW, 60).error) == ("queued", "")

    def test_a_job_that_is_not_due_holds_up_no_other(self, s):
        s.enqueue(job("later", due_at=NOW + 10))
        s.enqueue(job("now"))
        assert s.claim(NOW, 60).id == "now"

    def test_a_lease_keeps_others_off_until_it_runs_out(self, s):
        s.enqueue(job("j"))
        assert s.claim(NOW, 60).attempts == 1
        assert s.claim(NOW + 59, 60) is None
        assert s.claim(NOW + 60, 60).attempts == 2
        assert s.claim(NOW + 119, 60) is None
        assert [each.attempts for each in s.jobs(ALICE)] == [2]

    def test_every_users_jobs_are_delivered_and_finished_apart(self, s):
        for scope in LOOKALIKES:
            s.enqueue(job("same-id", scope=scope))
        claimed = []
        while each := s.claim(NOW, 60):
            claimed.append(each.scope)
            s.finish(each)
        assert sorted(claimed) == sorted(LOOKALIKES)
        assert (s.claim(NOW + 60, 60), s.status(NOW).queued) == (None, 0)

    @any_way
    def test_queueing_an_id_that_is_there_changes_nothing(self, s, queue):
        queue(s, job("j", budget=1))
        queue(s, job("j", budget=2))
        assert s.jobs(ALICE) == [job("j", budget=1)]
        claimed = s.claim(NOW, 60)
        queue(s, job("j", budget=3))
        assert s.claim(NOW, 60) is None
        s.fail(claimed, "Unavailable", NOW + 10)
        queue(s, job("j", budget=4))
        assert s.claim(NOW + 9, 60) is None
        assert s.claim(NOW + 10, 60).budget == 1

    @any_way
    def test_queueing_a_job_that_was_set_aside_makes_it_due(self, s, queue):
        s.enqueue(job("j", budget=1))
        s.fail(s.claim(NOW, 60), "Unavailable", None)
        queue(s, job("j", budget=2))
        claimed = s.claim(NOW, 60)
        assert (claimed.budget, claimed.dead_letter, s.dead_letters(9)) == (1, False, [])

    @pytest.mark.parametrize("stage", ["queued", "leased", "waiting", "set aside"])
    def test_finish_removes_a_job_at_any_stage(self, s, stage):
        s.enqueue(job("j"))
        if stage != "queued":
            claimed = s.claim(NOW, 60)
            if stage != "leased":
                s.fail(claimed, "Unavailable", NOW + 10 if stage == "waiting" else None)
        s.finish(job("j"))
        s.finish(job("j"))
        assert (s.jobs(ALICE), s.claim(NOW + 60, 60), s.status(NOW)[:2]) == ([], None, (0, 0))

    def test_a_finished_id_may_be_queued_afresh(self, s):
        s.enqueue(job("j"))
        s.finish(s.claim(NOW, 60))
        s.enqueue(job("j"))
        assert s.claim(NOW, 60).attempts == 1

    @pytest.mark.parametrize("pause", [5, 500])
    def test_a_failed_job_keeps_its_error_and_waits_for_its_retry_only(self, s, pause):
        s.enqueue(job("j"))
        s.fail(s.claim(NOW, 60), "MalformedReply", NOW + pause)
        assert s.claim(NOW + pause - 1, 60) is None
        again = s.claim(NOW + pause, 60)
        assert (again.attempts, again.error) == (2, "MalformedReply")

    def test_a_job_that_is_set_aside_is_listed_and_never_claimed(self, s):
        for scope in (ALICE, BOB):
            s.enqueue(job("j", scope=scope))
            s.fail(s.claim(NOW, 60), "Unavailable", None)
        listed = sorted((each.scope, each.error, each.dead_letter) for each in s.dead_letters(9))
        assert listed == [(ALICE, "Unavailable", True), (BOB, "Unavailable", True)]
        assert (len(s.dead_letters(1)), s.claim(NOW + 1e6, 60)) == (1, None)
        assert [each.dead_letter for each in s.jobs(ALICE)] == [True]

    @pytest.mark.parametrize("retry_at", [NOW, None])
    def test_failing_a_job_that_is_gone_does_not_bring_it_back(self, s, retry_at):
        s.enqueue(job("j"))
        claimed = s.claim(NOW, 60)
        s.finish(claimed)
        s.fail(claimed, "Unavailable", retry_at)
        assert (s.jobs(ALICE), s.dead_letters(9), s.claim(NOW + 60, 60)) == ([], [], None)

    def test_status_counts_the_queue_and_ages_its_oldest_due_job(self, s):
        assert s.status(NOW)[:4] == (0, 0, 0, 0)
        s.enqueue(job("hopeless", due_at=NOW - 900))
        s.fail(s.claim(NOW, 60), "Unavailable", None)
        s.enqueue(job("later", due_at=NOW + 900))
        assert s.status(NOW)[:3] == (1, 1, 0)
        s.enqueue(job("old", due_at=NOW - 30))
        s.enqueue(job("new", scope=BOB))
        assert s.status(NOW)[:3] == (3, 1, pytest.approx(30, abs=0.01))
