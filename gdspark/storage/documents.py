"""The envelope of every stored JSON document: its format and version."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from gdspark.errors import StorageError
from gdspark.storage.files import Location

VERSION = 2
MODEL_FILE = "model.json"
Document = dict[str, Any]


def encoded(kind: str, content: Mapping[str, Any]) -> bytes:
    """`content` is plain data, in which NumPy's arrays and numbers may stand."""
    document = {"format": f"gdspark-{kind}", "version": VERSION, **content}
    return json.dumps(document, default=lambda array: array.tolist(), allow_nan=False).encode()


def write(file: Location, kind: str, content: Mapping[str, Any]) -> None:
    file.write(encoded(kind, content))


@contextmanager
def reading(file: Location, remedy: str = "") -> Iterator[tuple[str, Document]]:
    """The document's kind, and its content in the current version's form.

    A fault in it, here or in the block, is a StorageError that ends with `remedy`.
    """
    # The steps need NumPy, which `gdspark --help` must not wait for.
    from gdspark.storage import migrations

    content = file.read()
    try:
        document = json.loads(content, parse_constant=_refuse_constant)
        kind = document.pop("format").removeprefix("gdspark-")
        # The first manifests named no version.
        version = document.pop("version", 1) if kind == "version" else document.pop("version")
        if version > VERSION:
            raise StorageError(
                f"{file} has format version {version}, and this gdspark reads up to version "
                f"{VERSION}. Upgrade gdspark."
            )
        for old in range(version, VERSION):
            document = migrations.STEPS[old](kind, document)
        yield kind, document
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        cause = f"{type(error).__name__}: {error}"
        raise StorageError(
            f"{file} is damaged, or was not saved by gdspark ({cause}). {remedy}".strip()
        ) from None


def _refuse_constant(name: str) -> None:
    raise ValueError(f"it holds {name}")
