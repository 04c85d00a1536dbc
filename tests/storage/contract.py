"""What every kind of Location must do. Spark Connect's is checked with the cluster tests."""

import pytest

from gdspark.errors import StorageError


def check_text_files(root):
    assert (root.exists(), root.names()) == (False, [])
    file = root / "a b" / "θ 100%.json"
    for content in ('{\r\n  "θ": 1\n}', "shorter\n"):
        file.write(content.encode())
        assert file.read() == content.encode()
    (root / "z.txt").write(b"z")
    assert file.name == "θ 100%.json"
    assert (root.names(), (root / "a b").names()) == (["a b", "z.txt"], [file.name])

    (root / "a b" / "[1]{2}%20").create(b"ab")
    # Behind Spark Connect, each file is a folder with one part.
    sizes = {path.partition("/part-")[0]: size for path, size in root.sizes().items()}
    assert sizes == {f"a b/{file.name}": 8, "a b/[1]{2}%20": 2, "z.txt": 1}
    assert (root / "a b" / "[1]{2}%20").read() == b"ab"

    (root / "a b").delete()
    (root / "never there").delete()
    assert (file.exists(), root.names()) == (False, ["z.txt"])
    with pytest.raises(StorageError, match=r"Cannot read .*100%\.json") as caught:
        file.read()
    assert "\n" not in str(caught.value)
