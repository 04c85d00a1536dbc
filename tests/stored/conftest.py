import shutil
from pathlib import Path

import pytest


@pytest.fixture
def stored(tmp_path):
    """A copy of what commit f5aec91, which has format version 1, stored with write.py."""
    return Path(shutil.copytree(Path(__file__).parent / "v1", tmp_path / "v1"))
