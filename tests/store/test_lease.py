"""The lease among rivals, on a disk and on a store in memory whose writes can be held up."""

import asyncio
import json
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from fsspec.asyn import AsyncFileSystem
from fsspec.implementations.memory import MemoryFileSystem

from dcluster import RunError
from dcluster.grid.progress import Progress
from dcluster.store import lock
from dcluster.store.activity import STOPPED, SUBMITTED, activity
from dcluster.store.folder import Folder
from dcluster.store.journal import open_journal
from dcluster.store.lock import LEASE, Claim, InUseError, Lease, locked
from dcluster.study.following import followed_journal
from dcluster.study.job.job import Job
from dcluster.study.job.schema import Settings
from dcluster.study.submit import Attachments, Driver
from tests.support.runs import wait_until

# As the first release writes it, here for a run that was killed on another machine.
LEFT_BEHIND = {
    "token": "5e0c1a7b93d2",
    "holder": "process 4242 on far",
    "machine": "far",
    "pid": 4242,
    "beat": 1.7e9,
    "doing": "fits: 3/6",
}


class Store(MemoryFileSystem):
    """One client's connection to the store. Its writes wait while `flowing` is clear."""

    cachable = False

    def __init__(self, condition):
        super().__init__()
        self.condition, self.flowing, self.stalled = condition, threading.Event(), threading.Event()
        self.flowing.set()

    def pipe_file(self, path, value, mode="overwrite"):
        if mode == "create" and self.condition == "rejected":
            raise OSError("A header you provided implies functionality that is not implemented")
        if not self.flowing.is_set():
            self.stalled.set()
            assert self.flowing.wait(60)
        super().pipe_file(path, value, "overwrite" if self.condition == "ignored" else mode)
        if mode == "create" and self.condition == "retried":  # the answer to the first attempt is lost
            raise OSError("At least one of the pre-conditions you specified did not hold")


@pytest.fixture(autouse=True)
def _quick_beats(monkeypatch):
    monkeypatch.setattr(lock, "BEAT_SECONDS", 0.02)


@pytest.fixture
def remote(tmp_path):
    def connect(condition="honoured"):
        folder = Folder(f"memory://{tmp_path}")
        folder.fs = Store(condition)
        return folder

    return connect


@pytest.fixture(params=["disk", "store"])
def anywhere(request, tmp_path, remote, monkeypatch):
    monkeypatch.setattr("fcntl.flock", lambda *_: None)
    return remote if request.param == "store" else lambda: Folder(tmp_path)


def silence(lease):
    lease._stop.set()
    lease._heart.join()


@pytest.mark.parametrize("was_held", [False, True])
def test_a_claim_that_arrives_late_does_not_displace_the_first(remote, was_held):
    slow = remote()
    if was_held:
        slow.write(LEASE, json.dumps(LEFT_BEHIND).encode())
    slow.fs.flowing.clear()
    with ThreadPoolExecutor(1) as pool:
        late = pool.submit(Lease(slow).acquire)
        assert slow.fs.stalled.wait(60)
        with locked(remote()) as first:
            silence(first)
            slow.fs.flowing.set()
            with pytest.raises(InUseError):
                late.result()
            first.check()


def test_of_runs_that_find_a_dead_lease_together_one_takes_it(anywhere, monkeypatch):
    anywhere().write(LEASE, json.dumps(LEFT_BEHIND).encode())
    together, watch = threading.Barrier(6), Claim.watch
    monkeypatch.setattr(Claim, "watch", lambda *given: (watch(*given), together.wait(60))[0])

    def attempt(lease):
        with suppress(InUseError):
            lease.acquire()
            return lease

    with ThreadPoolExecutor(6) as pool:
        [winner] = filter(None, pool.map(attempt, [Lease(anywhere()) for _ in range(6)]))
    winner.check()
    winner.release()


@pytest.mark.parametrize("condition", ["ignored", "rejected", "retried"])
def test_the_lease_works_whatever_the_store_makes_of_the_condition(remote, condition):
    with locked(remote(condition)) as first:
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(lock, "MISSED_REMOTE_BEATS", 3000)  # the machine may be busy
            with pytest.raises(InUseError):
                Lease(remote(condition)).acquire()
        silence(first)
        with locked(remote(condition)) as heir:
            assert heir.predecessor == first.token
            with pytest.raises(RunError, match="took over"):
                first.check()
    assert remote().read(LEASE) is None


@pytest.mark.parametrize("condition", ["ignored", "rejected"])
def test_without_the_condition_a_claim_that_is_replaced_at_once_yields(remote, condition, monkeypatch):
    monkeypatch.setattr(time, "sleep", lambda _: remote().write(LEASE, json.dumps(LEFT_BEHIND).encode()))
    with pytest.raises(InUseError, match="4242 on far"):
        Lease(remote(condition)).acquire()


def test_a_holder_is_waited_for_through_three_timeouts_of_a_write(remote, monkeypatch):
    monkeypatch.setattr(lock, "BEAT_SECONDS", 2.0)
    folder, slept = remote(), []
    folder.write(LEASE, json.dumps(LEFT_BEHIND | {"beat": time.time() - 50}).encode())

    def sleep(seconds):
        slept.append(seconds)
        if sum(slept) > 2 + 3 * 15 + (1 + 2 + 4):  # a beat, the timeouts, and botocore's longest pauses
            folder.write(LEASE, json.dumps(LEFT_BEHIND).encode())

    monkeypatch.setattr(time, "sleep", sleep)
    assert activity(folder).state == "running"
    with pytest.raises(InUseError):
        Lease(folder).acquire()


def test_a_beat_that_is_never_answered_is_given_up_for_the_next(remote):
    memory, beats = MemoryFileSystem(), []

    class Deaf(AsyncFileSystem):
        async def _cat_file(self, path):
            return memory.cat_file(path)

        async def _pipe_file(self, path, value, mode="overwrite"):
            beats.append(value)
            await asyncio.sleep(90 * (len(beats) == 2))
            memory.pipe_file(path, value, mode)

    (folder := remote()).fs = Deaf()
    with locked(folder):
        wait_until(lambda: len(beats) > 2, patience=60)


def test_a_beat_that_arrives_after_a_takeover_does_not_win_the_lease_back(remote):
    with locked(slow := remote()) as sleeper:
        slow.fs.flowing.clear()
        assert slow.fs.stalled.wait(60)
        with locked(remote()) as heir:
            silence(heir)
            slow.fs.flowing.set()
            silence(sleeper)
            heir.check()
            with pytest.raises(RunError, match="took over"):
                sleeper.check()


def test_a_run_that_lost_the_lease_changes_no_file(anywhere):
    with locked(lost := anywhere()) as sleeper:
        silence(sleeper)
        with locked(folder := anywhere()):
            folder.write("labels.csv", b"the heir's")
        with pytest.raises(RunError, match="took over"):
            lost.write("labels.csv", b"stale")
        with pytest.raises(RunError, match="took over"), lost.writing("labels.csv") as file:
            file.write(b"stale")
        with pytest.raises(RunError, match="took over"):
            lost.move("labels.csv", "aside.csv")
        lost.remove("labels.csv")
    assert folder.read("labels.csv") == b"the heir's"


def test_a_driver_that_lost_the_lease_leaves_the_submission_to_its_heir(tmp_path, monkeypatch):
    (folder := Folder(tmp_path)).write(SUBMITTED, b"token")

    def run_until_taken_over(journal, *_):
        folder.write(Claim.read(folder).heir, json.dumps(LEFT_BEHIND).encode())
        journal.commit()

    monkeypatch.setattr("dcluster.study.submit.run_in", run_until_taken_over)
    job = Job("job", "", Settings(datasets=[{}], algorithms=[], indices=[]), datasets=[])
    monkeypatch.setattr("sys.path", [*sys.path])
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SystemExit, match="took over"):
        Driver(job, str(tmp_path), None, False, Attachments({}, []), b"token")(None)
    assert (folder.read(SUBMITTED), folder.read(STOPPED)) == (b"token", None)


def test_a_lease_of_the_first_release_is_waited_for_aloud_and_taken_over(anywhere, capsys):
    (folder := anywhere()).write(LEASE, json.dumps(LEFT_BEHIND).encode())
    with followed_journal(folder, (), Progress()) as journal:
        assert journal.lease.predecessor == LEFT_BEHIND["token"]
        assert json.loads(folder.read(LEASE)).keys() == LEFT_BEHIND.keys()  # which that release respects
    assert "to be sure that the folder's last run has ended" in capsys.readouterr().err


def test_runs_that_died_while_taking_the_lease_do_not_block_it(anywhere):
    folder = anywhere()
    folder.write(LEASE, b"")
    folder.write(Claim.read(folder).heir, json.dumps(LEFT_BEHIND).encode())
    folder.write(Claim.read(folder).heir, b"")
    with open_journal(folder, ()) as journal:
        journal.commit()
    assert Claim.read(folder) is None
