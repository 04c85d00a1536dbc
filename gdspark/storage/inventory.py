"""The list of a folder's files that its marker holds, so that a reader can tell it is whole."""

from collections.abc import Mapping

from gdspark.errors import StorageError
from gdspark.storage.files import Location


def taken(folder: Location) -> dict[str, int]:
    """The size of each file below `folder`, for a marker that is about to be written."""
    found = folder.sizes()
    for fault in faults(folder, found, None).values():
        raise StorageError(f"{fault} Run the job again.")
    return found


def faults(
    folder: Location, found: Mapping[str, int], listed: Mapping[str, int] | None
) -> dict[str, str]:
    """A sentence for each file that is not `found` as it was `listed`, by its path.

    Format version 1 kept no list, so there only an empty file shows.
    """
    listed, result = found if listed is None else listed, {}
    for name in sorted({*found, *listed}):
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
        result[name] = f"{folder / name} {problem}."
    return result
