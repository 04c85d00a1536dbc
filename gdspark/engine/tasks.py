"""What a worker does with one partition's blocks. NumPy and pyarrow only."""

import gc
import mmap
import os
import pickle
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, reduce
from pathlib import Path
from typing import BinaryIO
from zipimport import zipimporter

import numpy as np

from gdspark.core.design import Design, Floats
from gdspark.core.formulas import Formula, Sums, merged
from gdspark.engine.decoding import Decoded

Task = Callable[[Decoded], Sums]
# Blocks stop going to disk when less than this is free there.
SPARE_BYTES = 2**31
_ALIGNMENT = 64


@dataclass(frozen=True)
class Summarize:
    design: Design

    def __call__(self, decoded: Decoded) -> Sums:
        return {"moments": decoded.block.moments(), "tally": decoded.tally(self.design)}


@dataclass(frozen=True, eq=False)
class Apply:
    formula: Formula
    centre: Floats

    def __call__(self, decoded: Decoded) -> Sums:
        return self.formula(decoded.block.about(self.centre))


def merge_all(parts: Iterable[Sums]) -> Sums:
    # Infinity in the input is reported once, by the driver, from the sums.
    with np.errstate(all="ignore"):
        return reduce(merged, parts, Sums())


def over(task: Task, blocks: Iterable[Decoded]) -> Sums:
    with working():
        return merge_all(map(task, blocks))


@contextmanager
def working() -> Iterator[None]:
    """Around a worker's task. The costs of the process would otherwise exceed the arithmetic."""
    # Once glibc has freed a block this large, it reuses memory for smaller ones, where it would
    # have each temporary array mapped and faulted in afresh.
    np.empty(2**25 - 2**16, np.uint8)
    with np.errstate(all="ignore"):
        yield
    # PySpark invalidates the import caches before each task, and up to Python 3.12 every cached
    # zip importer then reads its archive's index again. Python makes them anew if it needs them.
    for path, finder in list(sys.path_importer_cache.items()):
        if isinstance(finder, zipimporter):
            del sys.path_importer_cache[path]
    _freeze_modules()


@cache
def _freeze_modules() -> None:
    """PySpark collects garbage after each task, and would walk every imported module each time."""
    gc.collect()
    gc.freeze()


def has_room(folder: Path) -> bool:
    return shutil.disk_usage(folder).free > SPARE_BYTES


def stored(blocks: Iterable[Decoded], path: Path) -> Iterator[Decoded]:
    """Pass the blocks on, and leave them at `path` if they all fit."""
    partial, fits = path.with_suffix(".partial"), True
    with partial.open("wb") as file:
        for block in blocks:
            if fits := fits and has_room(path.parent):
                _dump(block, file)
            else:
                file.truncate(0)
            yield block
    if fits:
        partial.rename(path)


def restored(path: Path) -> Iterator[Decoded]:
    """The arrays are views of the file, so a pass copies nothing."""
    if not path.stat().st_size:
        return
    with path.open("rb") as file:
        mapped = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
        while file.peek(1):
            outline, sizes = pickle.load(file)
            buffers = []
            for size in sizes:
                end = file.seek(-file.tell() % _ALIGNMENT + size, os.SEEK_CUR)
                buffers.append(mapped[end - size : end])
            yield pickle.loads(outline, buffers=buffers)


def _dump(block: Decoded, file: BinaryIO) -> None:
    buffers: list[pickle.PickleBuffer] = []
    outline = pickle.dumps(block, 5, buffer_callback=buffers.append)
    pickle.dump((outline, [buffer.raw().nbytes for buffer in buffers]), file)
    for buffer in buffers:
        file.write(bytes(-file.tell() % _ALIGNMENT))
        file.write(buffer.raw())
