"""A small table of sales for the jobs to work on, and NumPy's answers about it."""

from datetime import date

import numpy as np
import pandas as pd

MODEL = ("--label", "units", "--features", "price", "discount")


def sales(days=4, per_day=60, seed=0) -> pd.DataFrame:
    rng, n = np.random.default_rng(seed), days * per_day
    table = pd.DataFrame(
        {
            "day": [date(2024, 3, 1 + i // per_day) for i in range(n)],
            "store": rng.choice(["Oslo", "Bergen", "Tromsø"], n),
            "price": rng.uniform(1, 9, n).round(2),
            "discount": rng.uniform(0, 1, n).round(2),
        }
    )
    signal = 50 - 12 * np.log(table.price) + 6 * table.discount + 4 * (table.store == "Oslo")
    return table.assign(units=(signal + rng.normal(0, 1, n)).round(3))


def least_squares(table, features=("price", "discount"), label="units"):
    design = np.column_stack([np.ones(len(table)), table[list(features)]]).astype(float)
    return np.linalg.lstsq(design, table[label].to_numpy(float), rcond=None)[0]


def window(first, after):
    start, end = (f"2024-03-{day:02}" for day in (first, after))
    return ("--date-column", "day", "--start", start, "--end", end)


def days(table, first, after):
    return table[table.day.map(lambda day: first <= day.day < after)]


def write_days(table, folder):
    for day, rows in table.groupby("day"):
        (folder / f"day={day}").mkdir(parents=True, exist_ok=True)
        rows.drop(columns="day").to_parquet(folder / f"day={day}" / "rows.parquet", index=False)
