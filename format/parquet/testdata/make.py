"""Writes the files of this folder, with pandas and pyarrow."""

import datetime as dt
import uuid
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

moments = [dt.datetime.fromisoformat("1969-07-20 20:17:40.5"), dt.datetime.fromisoformat("2024-01-31"), None]
table = pa.table(
    {
        "id": ["00123", None, "Zoë"],
        "big": pa.array([2**64 - 1, 0, None], pa.uint64()),
        "ok": [True, False, None],
        "price": pa.array([Decimal("-0.05"), Decimal("1234.50"), None], pa.decimal128(20, 2)),
        "born": [dt.date(1, 1, 1), dt.date(1990, 1, 31), None],
        "seen": moments,
        "at": [dt.time(9, 30), None, None],
        "tags": [["a", None, "b"], [], ["c"]],
        "address": [{"city": "Oslo"}, None, {"city": None}],
        "key": pa.array([uuid.UUID(int=255).bytes, None, None], pa.uuid()),
        "raw": [b"\xff\x00", b"text", None],
        "none": [None] * 3,
    }
)
pq.write_table(
    table, "types.parquet", row_group_size=2, compression="zstd", store_schema=False, write_statistics=False
)
pq.write_table(
    table.select(["seen"]), "spark.parquet", flavor="spark", data_page_version="2.0", compression="gzip"
)
frame = pd.DataFrame(
    {"n": [4006381333931, None, 0.1], "kind": pd.Categorical(["x", "y", "x"])}, index=["a", "b", "c"]
)
frame.to_parquet("pandas.parquet")
