from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime, timedelta

import pytest

from gdspark.errors import SettingsError, StorageError
from gdspark.storage.versions import MANIFEST, Draft, begin, published

MARCH, MAY = date(2024, 3, 1), date(2024, 5, 1)


def publish(root, as_of):
    draft = begin(root, as_of)
    draft.publish()
    return draft.folder


def test_a_version_is_unseen_until_it_has_a_manifest(root):
    assert published(root) is None
    previous = publish(root, MAY)
    draft = begin(root, MAY)
    (draft.folder / "model.json").write(b"{}")
    assert (published(root), published(draft.folder)) == (previous, None)
    draft.publish()
    assert published(root) == published(draft.folder) == draft.folder


def test_a_manifest_that_is_cut_short_is_an_error_and_not_an_older_model(root):
    previous, manifest = publish(root, MARCH), publish(root, MAY) / MANIFEST
    whole = manifest.read()
    for length in (0, 1, len(whole) // 2, len(whole) - 1):
        manifest.write(whole[:length])
        with pytest.raises(StorageError, match=r"manifest\.json is damaged.*withdraw"):
            published(root)
    assert published(root, MARCH) == previous
    manifest.delete()
    assert published(root) == previous


@pytest.mark.parametrize(
    ("name", "content", "said"),
    [
        ("groups/part-1", None, "is gone"),
        ("groups/part-1", b"", "is empty"),
        ("model.json", b"{", "has 1 bytes, where 2 were written"),
        ("groups/part-2", b"more", "was not written with the others"),
    ],
)
def test_a_versions_files_are_held_to_its_manifest(root, name, content, said):
    draft = begin(root, MAY)
    for file in ("model.json", "groups/part-0", "groups/part-1", "report.html"):
        (draft.folder / file).write(b"{}")
    draft.publish()
    (draft.folder / "report.html").delete()
    assert published(root) == draft.folder
    (draft.folder / name).delete() if content is None else (draft.folder / name).write(content)
    with pytest.raises(StorageError, match=f"{name} {said}"):
        published(root)


def test_an_empty_file_is_never_published(root):
    draft = begin(root, MAY)
    (draft.folder / "groups" / "part-0").write(b"")
    with pytest.raises(StorageError, match="part-0 is empty"):
        draft.publish()
    assert published(root) is None


def test_a_date_in_the_future_outranks_nothing(root):
    today = datetime.now(UTC).date()
    for day in (date(2207, 1, 1), today + timedelta(3)):
        with pytest.raises(SettingsError, match="in the future"):
            begin(root, day)
    stray = Draft(root / "versions" / "2207-01-01.0001.0badc10c", date(2207, 1, 1))
    stray.publish()
    assert published(root) == stray.folder
    assert publish(root, today) == published(root) != published(root, stray.as_of)


def test_a_backfill_never_displaces_a_later_model(root):
    may, march = publish(root, MAY), publish(root, MARCH)
    assert published(root) == published(root, MAY) == may
    assert published(root, date(2024, 4, 30)) == published(root, MARCH) == march
    assert published(root, date(2024, 2, 29)) is None
    assert published(may, MARCH) is None


def test_runs_at_once_each_get_a_folder_and_a_rerun_outranks_them(root):
    with ThreadPoolExecutor(6) as pool:
        folders = list(pool.map(lambda _: publish(root, MAY), range(6)))
    assert len(set(folders)) == 6
    assert published(root) in folders
    assert publish(root, MAY) == published(root)


def test_a_date_as_text_is_refused(root):
    with pytest.raises(SettingsError, match=r"datetime\.date"):
        published(root, "2024-05-01")
