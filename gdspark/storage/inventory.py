"""The list of a folder's files that its marker holds, so that a reader can tell it is whole."""

from collections.abc import Mapping

from gdspark.errors import StorageError
from gdspark.storage.files import Location


def taken(folder: Location) -> dict[str, int]:
    """The size of each file below `folder`, for a marker that is about to be written."""
    found = folder.sizes()
    check(folder, found, None, ("",), "Run the job again.")
    return found


def check(
    folder: Location,
    found: Mapping[str, int],
    listed: Mapping[str, int] | None,
    needed: tuple[str, ...],
    remedy: str,
) -> None:
    """Refuse unless the files `found` are those `listed`, as far as they start with `needed`.

    Format version 1 kept no list, so there only an empty file shows.
    """
    listed = found if listed is None else listed
    for name in sorted(name for name in {*found, *listed} if name.startswith(needed)):
        if name not in found:
            problem = "is gone"
        elif name not in listed:
            problem = "was not written with the others"
        elif not found[name]:
            problem = "is empty"
        elif found[name] != listed[name]:
            problem = f"has {found[name]:,} bytes, where {listed[name]:,} were written"
        else:
            continue
        raise StorageError(f"{folder / name} {problem}. {remedy}")
