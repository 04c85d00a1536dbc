"""A file or folder at a URI, and the kind that Python reaches without a JVM."""

import os
import shutil
import stat
import uuid
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from gdspark.core.globs import escaped, hidden
from gdspark.core.messages import redacted, root_cause
from gdspark.errors import StorageError


@dataclass(frozen=True)
class Location(ABC):
    """`uri` is fully qualified and, like every Hadoop path, not percent-encoded."""

    uri: str

    def __truediv__(self, child: str) -> Self:
        return replace(self, uri=f"{self.uri.removesuffix('/')}/{child}")

    def __str__(self) -> str:
        return redacted(self.uri).removeprefix("file:")

    @property
    def name(self) -> str:
        return self.uri.rpartition("/")[2]

    @property
    def pattern(self) -> str:
        """What to give `spark.read`, which takes a path for a glob. Spark writes to `uri`."""
        return escaped(self.uri)

    @property
    def binary(self) -> bool:
        """Whether `write` takes any bytes, rather than only UTF-8 text."""
        return True

    def within(self, other: "Location") -> bool:
        """Whether this is `other` or is below it."""
        return f"{self._canonical}/".startswith(other._canonical.removesuffix("/") + "/")

    @property
    def _canonical(self) -> str:
        return self.uri

    @abstractmethod
    def read(self) -> bytes:
        """The file's content. A folder of part files, as Spark Connect writes, counts as a file."""

    @abstractmethod
    def write(self, data: bytes) -> None:
        """Create or replace the file, and create the folders above it."""

    def create(self, data: bytes) -> None:
        """Write a new file that nobody sees in part, even if the writer is killed."""
        self.write(data)

    @abstractmethod
    def exists(self) -> bool: ...

    @abstractmethod
    def names(self) -> list[str]:
        """The children in sorted order; none if this is a file or is absent."""

    @abstractmethod
    def sizes(self) -> dict[str, int]:
        """The bytes of each file below this folder that is not `hidden`, by its path from here."""

    @abstractmethod
    def delete(self) -> None:
        """Remove the file or the whole folder, if it is there."""

    @abstractmethod
    def move(self, target: Self) -> None:
        """Move this file or folder to a name that is not taken, and create the folders above it."""

    def _parts(self) -> bytes:
        return b"".join((self / name).read() for name in self.names() if name.startswith("part-"))

    @contextmanager
    def _failing(self, action: str, *kinds: type[Exception]) -> Iterator[None]:
        try:
            yield
        except kinds as error:
            reason = getattr(error, "strerror", None) or root_cause(error)
            raise StorageError(f"Cannot {action} {self}: {reason}") from None


@dataclass(frozen=True)
class LocalLocation(Location):
    @classmethod
    def of(cls, path: str) -> Self:
        # Not Path.absolute(), which would keep "..": Hadoop removes it.
        return cls(f"file:{os.path.abspath(path)}")  # noqa: PTH100

    @property
    def path(self) -> Path:
        return Path(self.uri.removeprefix("file:"))

    def read(self) -> bytes:
        with self._failing("read", OSError):
            return self._parts() if self.path.is_dir() else self.path.read_bytes()

    def write(self, data: bytes) -> None:
        with self._failing("write", OSError):
            self.path.parent.mkdir(parents=True, exist_ok=True)
            draft = self.path.with_name(f".{uuid.uuid4().hex}.tmp")
            try:
                with draft.open("wb") as file:
                    file.write(data)
                    file.flush()
                    # After a power cut, a manifest must not be on disk without its model.
                    os.fsync(file.fileno())
                self._checksum.unlink(missing_ok=True)
                draft.replace(self.path)
            finally:
                draft.unlink(missing_ok=True)

    def exists(self) -> bool:
        with self._failing("read", OSError):
            return self.path.exists()

    def names(self) -> list[str]:
        with self._failing("list", OSError):
            names = [child.name for child in self.path.iterdir()] if self.path.is_dir() else []
        return sorted(n for n in names if not (n.startswith(".") and n.endswith(".crc")))

    def sizes(self) -> dict[str, int]:
        found: dict[str, int] = {}
        with self._failing("list", OSError):
            for name in (name for name in self.names() if not hidden(name)):
                try:
                    status = (self.path / name).stat()
                except FileNotFoundError:
                    continue  # Another run has just removed it.
                if stat.S_ISDIR(status.st_mode):
                    found |= {f"{name}/{path}": n for path, n in (self / name).sizes().items()}
                else:
                    found[name] = status.st_size
        return found

    def delete(self) -> None:
        with self._failing("delete", OSError):
            if self.path.is_dir():
                # Two runs may tidy the same folder, and take files from under each other.
                with suppress(FileNotFoundError):
                    shutil.rmtree(self.path)
            else:
                self.path.unlink(missing_ok=True)
                self._checksum.unlink(missing_ok=True)

    def move(self, target: Self) -> None:
        with self._failing("move", OSError):
            target.path.parent.mkdir(parents=True, exist_ok=True)
            self.path.rename(target.path)

    @property
    def _canonical(self) -> str:
        return f"file:{self.path.resolve()}"

    @property
    def _checksum(self) -> Path:
        """Hadoop keeps one beside each local file that it writes, and rejects a stale one."""
        return self.path.with_name(f".{self.name}.crc")
