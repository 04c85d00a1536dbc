"""Saving and loading, alone or as a stage of a Pipeline or CrossValidator.

The stock writer deletes before it writes, through a JVM. This one publishes a new version, as
`gdspark.Model.save` does, and adds the `metadata` that tells a Pipeline's reader our class.
"""

import json
import os
from typing import Any, Self

from pyspark.ml.param import Params
from pyspark.ml.util import MLReadable, MLReader, MLWritable, MLWriter
from pyspark.sql import functions as F

from gdspark.errors import StorageError
from gdspark.storage import documents, versions
from gdspark.storage.locations import locate


class Persistent(Params, MLWritable, MLReadable[Any]):
    def write(self) -> MLWriter:
        return _Writer(self)

    @classmethod
    def read(cls) -> MLReader[Any]:
        return _Reader(cls)

    def _content(self) -> documents.Document:
        """What is saved beside the Params."""
        return {}

    @classmethod
    def _from_content(cls, content: documents.Document) -> Self:
        return cls()


def _class_name(cls: type) -> str:
    own = cls.__module__.startswith("gdspark.ml.")
    return f"{'gdspark.ml' if own else cls.__module__}.{cls.__name__}"


class _Writer(MLWriter):
    def __init__(self, instance: Persistent) -> None:
        super().__init__()
        self.instance = instance

    def save(self, path: str | os.PathLike[str]) -> None:
        instance, spark = self.instance, self.sparkSession
        root = locate(path, spark)
        if not self.shouldOverwrite and root.exists():
            raise StorageError(f"{root} already exists. Use write().overwrite().save(path).")
        metadata = {
            "class": _class_name(type(instance)),
            "sparkVersion": spark.version,
            "uid": instance.uid,
            "paramMap": {p.name: value for p, value in instance._paramMap.items()},
            "defaultParamMap": {p.name: value for p, value in instance._defaultParamMap.items()},
        }
        draft = versions.begin(root)
        documents.write(draft.folder / documents.MODEL_FILE, "ml", metadata | instance._content())
        draft.publish()
        line = spark.range(0, 1, 1, 1).select(F.lit(json.dumps(metadata)))
        line.write.mode("overwrite").text((root / "metadata").uri)


class _Reader(MLReader[Any]):
    def __init__(self, cls: type[Persistent]) -> None:
        super().__init__()
        self.cls = cls

    def load(self, path: str | os.PathLike[str]) -> Persistent:
        root = locate(path, self._sparkSession)
        if not (folder := versions.published(root)):
            raise StorageError(f"{root} holds nothing that gdspark.ml saved.")
        file = folder / documents.MODEL_FILE
        with documents.reading(file) as (_, content):
            if content["class"] != _class_name(self.cls):
                raise StorageError(f"{root} holds a {content['class']}. Load it with that class.")
            instance = self.cls._from_content(content)
            instance._resetUid(content["uid"])
            return instance._setDefault(**content["defaultParamMap"])._set(**content["paramMap"])
