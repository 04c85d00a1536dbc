"""What Spark makes of a path when it reads."""

import re


def escaped(path: str) -> str:
    """A glob that matches only this path."""
    return re.sub(r"[\\*?\[\]{}]", r"\\\g<0>", path)


def hidden(name: str) -> bool:
    """Whether readers of a folder pass over a file of this name."""
    return name.startswith(("_", "."))
