"""A task's sums, cut up for the way through the JVM.

The JVM holds several copies of a result, and needs unbroken room for each value in it. The
cross-products of 4,096 terms are 134 MB, which a heap of 1 GB cannot take whole.
"""

import io
import pickle
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from gdspark.core.formulas import Sums
from gdspark.core.moments import symmetric, triangle

PARCEL_BYTES = 2**18


class Parcel(NamedTuple):
    sender: int
    data: bytes
    last: bool


class _Halving(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        """Every matrix among the sums is symmetric, so half of a large one is enough."""
        if isinstance(value, np.ndarray) and value.ndim == 2 and value.nbytes > PARCEL_BYTES:
            return symmetric, (triangle(value), len(value))
        return NotImplemented


def packed(sums: Sums, sender: int) -> Iterator[Parcel]:
    stream = io.BytesIO()
    _Halving(stream, protocol=5).dump(sums)
    size = stream.tell()
    stream.seek(0)
    while data := stream.read(PARCEL_BYTES):
        yield Parcel(sender, data, last=stream.tell() == size)


def unpacked(parcels: Iterable[Parcel]) -> Iterator[Sums]:
    """Senders may be mixed, so long as each one's parcels are in order."""
    received: dict[int, list[bytes]] = defaultdict(list)
    for sender, data, last in parcels:
        received[sender].append(data)
        if last:
            yield pickle.loads(b"".join(received.pop(sender)))
