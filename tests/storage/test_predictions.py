import itertools
from datetime import date

import pytest

from gdspark.errors import SettingsError, StorageError
from gdspark.storage.predictions import Window, check_folder, check_run, commit, staging
from gdspark.storage.staging import written

FIRST_TWO = Window(True, date(2024, 3, 1), date(2024, 3, 3))


class Killed(BaseException):
    pass


def stage(staged, days):
    for day, parts in days.items():
        folder = staged / f"gdspark_day=2024-03-0{day}" if day else staged
        for i, part in enumerate(parts.split()):
            (folder / f"part-0000{i}-ab.c000.csv").write(part.encode())


def write(root, window, days, judge=lambda replaced, kept: None):
    with staging(root) as staged:
        stage(staged, days)
        commit(written(staged), root, window, {}, judge)


def content(root):
    return sorted((root / n).read().decode() for n in root.names() if not n.startswith("_"))


def test_a_window_replaces_all_of_its_days_and_no_other(root):
    write(root, Window(True), {1: "a1 a2", 2: "b", 3: "c"})
    write(root, FIRST_TWO, {1: "A"})
    assert content(root) == ["A", "c"]
    assert (root / "_SUCCESS").exists()


def test_an_open_window_replaces_only_the_days_that_it_writes(root):
    write(root, Window(True), {1: "a", 2: "b", 3: "c"})
    write(root, Window(True, start=date(2024, 3, 1)), {2: "B"})
    assert content(root) == ["B", "a", "c"]


def test_a_run_without_dates_replaces_the_last_one(root):
    write(root, Window(), {0: "a b c"})
    write(root, Window(), {0: "A"})
    assert content(root) == ["A"]


def test_a_kill_at_any_step_loses_nothing_and_the_retry_mends_it(root, monkeypatch):
    def counted(method):
        def step(*arguments):
            if next(steps) >= fatal:
                raise Killed
            return method(*arguments)

        return step

    for fatal in itertools.count():  # noqa: B007
        write(root, Window(True), {1: "a1 a2", 3: "c"})
        steps = itertools.count()
        with monkeypatch.context() as patch:
            for name in ("move", "delete"):
                patch.setattr(type(root), name, counted(getattr(type(root), name)))
            try:
                write(root, FIRST_TWO, {1: "A1 A2"})
                break
            except Killed:
                pass
        found = set(content(root))
        assert found >= {"a1", "a2", "c"} or found >= {"A1", "A2", "c"}
        assert len(found) == 3 or not (root / "_SUCCESS").exists()
        check_folder(root)
        write(root, FIRST_TWO, {1: "A1 A2"})
        assert content(root) == ["A1", "A2", "c"]
    assert fatal >= 6


def test_a_run_that_overtakes_another_leaves_one_copy(root, monkeypatch):
    before_the_move_of(root, monkeypatch, "00001", lambda: write(root, FIRST_TWO, {1: "B1 B2"}))
    write(root, FIRST_TWO, {1: "A1 A2 A3"})
    assert content(root) == ["B1", "B2"]


def before_the_move_of(root, monkeypatch, part, action, run="0001"):
    """Do `action` once, just before a commit moves that file in."""
    move, waiting = type(root).move, [action]

    def interrupted(source, target):
        if f".{run}-" in target.name and f".{part}." in target.name and waiting:
            waiting.pop()()
        move(source, target)

    monkeypatch.setattr(type(root), "move", interrupted)


def killed(root, monkeypatch, days, part, run):
    """A run that does nothing more once it comes to move that file."""

    def die():
        for name in ("move", "delete", "write"):
            patch.setattr(type(root), name, dead)
        raise Killed

    def dead(*_):
        raise Killed

    with monkeypatch.context() as patch, pytest.raises(Killed):
        before_the_move_of(root, patch, part, die, run)
        write(root, Window(True), days)


@pytest.mark.parametrize("part", ["00000", "00001"])
def test_the_next_night_first_finishes_a_commit_that_was_killed(root, monkeypatch, part):
    write(root, Window(True), {1: "a1 a2"})
    killed(root, monkeypatch, {1: "A1 A2"}, part, "0002")
    assert not (root / "_SUCCESS").exists()
    write(root, Window(True), {2: "b"})
    assert content(root) == ["A1", "A2", "b"]
    assert (root / "_SUCCESS").exists() and (root / "_staging").names() == []


def test_a_killed_commit_whose_files_are_gone_is_undone(root, monkeypatch):
    write(root, Window(True), {1: "a1 a2"})
    killed(root, monkeypatch, {1: "A1 A2"}, "00001", "0002")
    (root / "_staging").delete()
    write(root, Window(True), {2: "b"})
    assert content(root) == ["a1", "a2", "b"]


@pytest.mark.parametrize("part", ["00001", "00002"])
def test_a_run_that_dies_inside_anothers_commit_leaves_one_whole_run(root, monkeypatch, part):
    write(root, Window(True), {1: "old"})

    def second():
        killed(root, monkeypatch, {1: "B1 B2 B3"}, part, "0003")

    before_the_move_of(root, monkeypatch, "00001", second, "0002")
    write(root, Window(True), {1: "A1 A2 A3"})
    assert content(root) == ["B1", "B2", "B3"]
    assert (root / "_SUCCESS").exists()


def test_a_run_that_loses_the_race_is_judged_against_the_winner(root):
    seen = []

    def judge(replaced, kept):
        seen.append([(root / file.name).read() for file in replaced])
        if len(seen) == 1:
            write(root, Window(True), {1: "B"})

    write(root, Window(True), {1: "A"}, judge)
    assert (seen, content(root)) == ([[], [b"B"]], ["A"])


@pytest.mark.parametrize("spoil", [lambda file: file.delete(), lambda file: file.write(b"")])
def test_a_day_that_has_lost_a_file_is_never_marked_a_success(root, spoil):
    write(root, Window(True), {1: "a1 a2"})
    spoil(root / root.names()[-1])
    with pytest.raises(StorageError, match=r"2024-03-01 .* are not whole"):
        write(root, Window(True), {2: "b"})
    assert not (root / "_SUCCESS").exists()
    write(root, Window(True), {1: "a1 a2"})
    assert (root / "_SUCCESS").exists()


def test_a_failed_attempts_files_stay_behind(root):
    files = {
        "part-00000-tid-77-ab-0-1-c000.csv": "cut",
        "part-00000-tid-77-ab-2-1-c000.csv": "cut no more",
        "part-00001-tid-77-ab-1-1-c000.csv": "b",
        "_temporary/0/_temporary/attempt_1/part-00001-ab-c000.csv": "unfinished",
    }
    with staging(root) as staged:
        for name, text in files.items():
            (staged / name).write(text.encode())
        assert written(staged).doubtful
        commit(written(staged), root, Window(), {}, lambda replaced, kept: None)
    assert content(root) == ["b", "cut no more"]


def test_only_old_staging_folders_are_removed(root):
    (root / "_staging" / "2020-01-01.abcd" / "part").write(b"")
    with staging(root) as running:
        stage(running, {0: "x"})
        write(root, Window(), {0: "a"})
        assert (root / "_staging").names() == [running.name]


def test_files_that_the_driver_cannot_see_replace_nothing(root):
    write(root, Window(), {0: "a"})
    with pytest.raises(StorageError, match="driver and the executors share"):
        write(root, Window(), {})
    assert content(root) == ["a"]


def test_refusals(root):
    write(root, Window(True), {3: "c"})
    ours = root.names()[-1]
    for window, format, inputs, message in (
        (Window(), "csv", [], "made with --date-column"),
        (FIRST_TWO, "parquet", [], "--output-format csv"),
        (FIRST_TWO, "csv", [f"file:/by/another/route/{ours}"], "input is in the output"),
    ):
        with pytest.raises(SettingsError, match=message):
            check_run(root, window, format, inputs)
    (root / "part-00000.csv").write(b"theirs")
    with pytest.raises(SettingsError, match=r"part-00000\.csv"):
        check_folder(root)
