import random
from datetime import datetime
from decimal import Decimal

import pandas as pd


def main(rows: int, logical_date: datetime) -> pd.DataFrame:
    """Seed by the day, so that running a day again loads the same rows."""
    chance = random.Random(logical_date.toordinal())
    return pd.DataFrame(
        {
            "sale_id": range(1, rows + 1),
            "sale_date": logical_date.date(),
            "region": chance.choices(["Americas", "Asia", "Europe"], k=rows),
            "amount": [Decimal(chance.randrange(500, 50_000)).scaleb(-2) for _ in range(rows)],
        }
    )
