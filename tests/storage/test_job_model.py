"""Random histories of the nightly job on the storage layer, against a model of what must be there.

Rows are words and moments are text, so no Spark is needed. Runs overlap at every call to the file
system, in an order that the seed decides, and may be killed before any write.
"""

import json
import os
import random
import secrets
import threading
from collections import Counter
from dataclasses import dataclass, field
from datetime import date, timedelta

import pytest

from gdspark.core.design import Design, Feature
from gdspark.core.result import RowCounts
from gdspark.errors import GdsparkError, SettingsError, StorageError
from gdspark.storage import days, inventory, periods, predictions, staging, versions
from gdspark.storage.files import LocalLocation

DAYS = [date(2024, 3, n) for n in range(1, 5)]
ONE_DAY = timedelta(1)
READS, WRITES = ("read", "exists", "names", "sizes"), ("write", "move", "delete")


class Killed(BaseException):
    pass


@dataclass
class Actor:
    """A run on a thread of its own, which moves only when it is given the turn."""

    writes_left: float
    turn: threading.Semaphore = field(default_factory=lambda: threading.Semaphore(0))
    inside: bool = False
    ended: bool = False
    error: BaseException | None = None


class Scheduler:
    def __init__(self, rng, monkeypatch, after_write):
        self.rng, self.back, self.local = rng, threading.Semaphore(0), threading.local()
        for name in READS + WRITES:
            monkeypatch.setattr(LocalLocation, name, self._stepped(name, after_write))

    def _stepped(self, name, after_write):
        method = getattr(LocalLocation, name)

        def step(location, *arguments):
            actor = getattr(self.local, "actor", None)
            if actor is None or actor.inside:
                return method(location, *arguments)
            self.back.release()
            actor.turn.acquire()
            actor.writes_left -= name in WRITES
            if actor.writes_left < 0:
                raise Killed
            actor.inside = True
            try:
                result = method(location, *arguments)
                if name in WRITES:
                    after_write(arguments[0] if name == "move" else location)
                return result
            finally:
                actor.inside = False

        return step

    def run(self, jobs, kill):
        """Run the jobs at once. The first is killed before its write number `kill`."""
        actors = [Actor(kill if i == 0 else float("inf")) for i in range(len(jobs))]
        for actor, job in zip(actors, jobs, strict=True):
            threading.Thread(target=self._play, args=(actor, job), daemon=True).start()
        while waiting := [actor for actor in actors if not actor.ended]:
            actor = self.rng.choice(waiting)
            for _ in range(self.rng.choice([1, 1, 3, 10, 30])):
                if not actor.ended:
                    actor.turn.release()
                    assert self.back.acquire(timeout=30)
        for actor in actors:
            if not isinstance(actor.error, Killed | GdsparkError | None):
                raise actor.error
        return [actor.error for actor in actors]

    def _play(self, actor, job):
        self.local.actor = actor
        actor.turn.acquire()
        try:
            job()
        except BaseException as error:
            actor.error = error
        actor.ended = True
        self.back.release()


class World:
    """The job's folders, and beside them what the finished runs say that they must hold."""

    def __init__(self, folder, rng, monkeypatch):
        self.rng, self.count = rng, 0
        self.store, self.model, self.scores = (LocalLocation.of(folder / n) for n in "smp")
        self.scheduler = Scheduler(rng, monkeypatch, self._took_effect)
        self.effects = {}
        self.stored, self.published, self.scored, self.scored_before = {}, {}, {}, {}
        self.spoilt, self.spoilt_scores = set(), set()

    def _took_effect(self, written):
        """A run counts from the one write that decides it."""
        effect = self.effects.pop(written.uri, None)
        if written.name.isdigit():
            staged = json.loads((written / "commit.json").read())["staged"]
            effect = self.effects.pop(staged.rpartition("/")[2])
        if effect:
            effect()

    def _window(self):
        first = self.rng.randrange(len(DAYS))
        self.count += 1
        return DAYS[first : first + self.rng.choice([1, 1, 2, 4])], f"run{self.count}"

    def train(self):
        window, name = self._window()

        def job():
            store, run = periods.Store(self.store), days.begin(self.store, *bounds(window))
            for day in window:
                for part in "ab":
                    (run.moments_of(day) / part).write(f"{name} {day} {part};".encode())
            counts = dict.fromkeys(window, days.DayCount(RowCounts(2)))
            design, files = Design("y", (Feature("x"),)), inventory.taken(run.folder)
            record = days.Record(design, (), {}, counts, files)
            new = periods.Source(run, record)
            period = store.period(None, run.end, new)
            model = fit(period)
            self.effects[(run.folder / days.RECORD).uri] = lambda: self._store(run, window, name)
            run.finish(record)
            if period.missing:
                period = None
            else:
                self._publish(period, model)
            for later in store.outdated(new, None, False, period):
                self._publish(later, fit(later))

        return job

    def _store(self, run, window, name):
        for day in window:
            if day not in self.stored or run.rank > self.stored[day][0].rank:
                self.stored[day] = run, f"{name} {day} a;{name} {day} b;"

    def _publish(self, period, model):
        draft = versions.begin(self.model, period.end - ONE_DAY)
        (draft.folder / "model.json").write(model.encode())
        published = {draft.folder.name: model}
        self.effects[(draft.folder / versions.MANIFEST).uri] = lambda: self.published.update(
            published
        )
        draft.publish()

    def predict(self):
        (window, name), replace = self._window(), self.rng.random() < 0.3
        # Mostly a day's rows again; sometimes a late row alone, more rows, or none for a day.
        kinds = ["ab", "ab", "ab", "abc", "c", ""]
        rows = {str(day): self.rng.choice(kinds) for day in window} | {str(window[0]): "ab"}
        rows = {day: [f"{day} {row} {name}" for row in found] for day, found in rows.items()}

        def judge(replaced, kept):
            old = [(self.scores / file.name).read().decode() for file in replaced if file.size]
            if loses(old, [row for found in rows.values() for row in found]) and not replace:
                raise SettingsError("Rows would be lost.")

        def effect():
            for day in rows.keys() - self.spoilt_scores:
                assert replace or not loses(self.scored.get(day, []), rows[day])
            self.scored_before, self.scored = self.scored, self.scored | rows
            self.spoilt_scores -= rows.keys()

        def job():
            with predictions.staging(self.scores) as folder:
                for day, found in rows.items():
                    for i, row in enumerate(found):
                        (folder / f"d={day}/part-0000{i}-ab.c000.csv").write(row.encode())
                self.effects[folder.name] = effect
                closed = predictions.Window(True, *bounds(window))
                predictions.commit(staging.written(folder), self.scores, closed, {}, judge)
            assert folder.name not in self.effects

        return job

    def damage(self):
        root = self.rng.choice([self.store, self.model, self.scores])
        if root == self.scores:
            predictions.settle(root)
            self.scored_before = self.scored
        if not (names := sorted(root.sizes())):
            return
        file = root / self.rng.choice(names)
        if root == self.scores:
            file.write(b"")
            self.spoilt_scores.add(file.name.split(".")[1])
            # Only a later run can notice.
            predictions.settle(root)
            return
        # A manifest that is gone is a version withdrawn. A record that is gone shows only by
        # the mark that follows it.
        lone = file.name == days.RECORD and not (file.path.parent / "finished").exists()
        gone = self.rng.random() < 0.5 and file.name != versions.MANIFEST and not lone
        file.delete() if gone else file.write(file.read()[: self.rng.choice([0, 3])])
        self.spoilt.add(file.uri)

    def is_spoilt(self, folder):
        return any(uri.startswith(folder.uri) for uri in self.spoilt)

    def check_days(self):
        """The whole store's model, or None if it has gaps or damage."""
        try:
            period = periods.Store(self.store).period(None, DAYS[-1] + ONE_DAY)
            found = fit(period)
        except StorageError:
            assert any(self.is_spoilt(run.folder) for run, _ in self.stored.values())
            return None
        assert found == "".join(text for _, (_, text) in sorted(self.stored.items()))
        return None if any(day < max(self.stored) for day in period.missing) else found

    def check_model(self):
        """The current model, or None if it is damaged or there is none."""
        latest = max(self.published, default=None)
        try:
            folder = versions.published(self.model)
        except StorageError:
            assert self.is_spoilt(self.model / versions.VERSIONS / latest)
            return None
        found = folder and (folder / "model.json").read().decode()
        assert found == self.published.get(latest)
        return found

    def check_scores(self, settled):
        """`settled` is whether a run has ended since any was killed."""
        marked = (self.scores / "_SUCCESS").exists()
        if settled:
            assert marked == (any(self.scored.values()) and not self.spoilt_scores)
        if marked:
            found = sorted((self.scores / name).read().decode() for name in self.scores.sizes())
            allowed = [self.scored] if settled else [self.scored, self.scored_before]
            assert found in [sorted(r for rows in s.values() for r in rows) for s in allowed]


def bounds(window):
    return window[0], window[-1] + ONE_DAY


def fit(period):
    if period.damaged:
        raise periods.damage(period.damaged)
    folders = [source.run.moments_of(day) for day, source in period.with_moments.items()]
    return "".join((folder / name).read().decode() for folder in folders for name in folder.names())


def loses(old, new):
    """Rows are compared without the name of the run that scored them."""
    old, new = (Counter(row.rpartition(" ")[0] for row in rows) for rows in (old, new))
    return bool(old - new)


def play(seed, folder, monkeypatch):
    """Returns a count of what happened."""
    rng, seen = random.Random(seed), Counter()
    monkeypatch.setattr(secrets, "token_hex", lambda n: rng.randbytes(n).hex())
    monkeypatch.setattr(os, "fsync", lambda _: None)
    world, settled, was_spoilt = World(folder, rng, monkeypatch), True, False
    for _ in range(14):
        kind = rng.choices(["train", "predict", "damage"], [5, 5, 1])[0]
        errors = []
        if kind == "damage":
            world.damage()
        else:
            jobs = [getattr(world, kind)() for _ in range(rng.choice([1, 1, 2, 3]))]
            kill = rng.randrange(20) if rng.random() < 0.4 else float("inf")
            errors = world.scheduler.run(jobs, kill)
            seen.update(f"{kind} {type(error).__name__}" for error in errors)
        killed = any(isinstance(error, Killed) for error in errors)
        if any(isinstance(error, StorageError) for error in errors):
            assert world.spoilt if kind == "train" else world.spoilt_scores or was_spoilt, errors
        settled = not killed if kind == "predict" else settled
        was_spoilt = bool(world.spoilt_scores)
        world.check_scores(settled)
        whole, current = world.check_days(), world.check_model()
        if kind == "train" and not any(errors) and whole and current:
            assert current == whole
            seen["caught up"] += 1
    return seen


@pytest.mark.parametrize("seeds", [range(25), pytest.param(range(25, 400), marks=pytest.mark.slow)])
def test_the_outputs_are_those_of_the_finished_runs(seeds, tmp_path, monkeypatch):
    seen = Counter()
    for seed in seeds:
        with monkeypatch.context() as patch:
            try:
                seen += play(seed, tmp_path / str(seed), patch)
            except AssertionError as error:
                error.add_note(f"Seed {seed}.")
                raise
    outcomes = ("NoneType", "Killed", "StorageError")
    wanted = {f"{kind} {outcome}" for kind in ("train", "predict") for outcome in outcomes}
    assert set(seen) == wanted | {"predict SettingsError", "caught up"}
