"""The rows that the stored fixtures were made from. Changing them would orphan the fixtures."""

from datetime import date

import numpy as np
import pandas as pd

FLAGS = ("--label", "units", "--features", "price", "size", "--categorical", "size")
FIT = {"label": "units", "features": ["price", "size"], "categorical": ["size"]}


def rows(first=1, after=4) -> pd.DataFrame:
    """Forty rows for each of these days of March 2024. The fixtures hold days 1 and 2."""
    i = np.arange(40 * (first - 1), 40 * (after - 1))
    table = pd.DataFrame(
        {
            "id": i,
            "day": [date(2024, 3, 1 + n // 40) for n in i.tolist()],
            "store": np.array(["Oslo", "Bodø"])[i % 2],
            "size": np.array([4, 6, 12])[i % 3],
            "price": 1 + i * 37 % 101 / 8,
        }
    )
    noise = (i * i * 7919 % 103 - 51) / 64
    return table.assign(units=50 - 2 * table.price + table["size"] / 4 + i % 2 + noise)


def design(table, sizes=(6, 12)):
    return np.column_stack([np.ones(len(table)), table.price, *(table["size"] == s for s in sizes)])


def predictions(fitted, scored):
    """NumPy's, from least squares on the rows `fitted`."""
    return design(scored) @ np.linalg.lstsq(design(fitted), fitted.units, rcond=None)[0]
