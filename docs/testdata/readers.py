"""Runs the snippets of a page on some tables, and prints the rows that each gives, as JSON.

Usage: readers.py PAGE TABLE...
"""

import json
import os
import re
import sys
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import pyarrow as pa

# How each reader's table becomes Arrow, by the heading of its snippet.
TO_ARROW = {
    "Spark": lambda table: table.toArrow(),
    "DuckDB": pa.table,
    "pyarrow": lambda table: table.to_table(),
    "Polars": lambda table: table.collect().to_arrow(),
}


def without_zone(value: object) -> object:
    return value.astimezone(UTC).replace(tzinfo=None) if isinstance(value, datetime) and value.tzinfo else value


def rows_of(reader: str, snippet: str, path: str) -> list[str]:
    """Spells each row with its columns in order of name. Readers guess other types for partitions, so values are text."""
    names: dict[str, Any] = {"path": path}
    exec(snippet, names)
    rows = TO_ARROW[reader](names["table"]).to_pylist()
    return sorted(" ".join(f"{name}={without_zone(value)}" for name, value in sorted(row.items())) for row in rows)


def keep_spark_local() -> None:
    jvm = Path(sys.prefix, "lib", "jvm")
    if jvm.is_dir():
        os.environ["JAVA_HOME"] = str(jvm)
    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    os.environ["PYSPARK_PYTHON"] = sys.executable
    os.environ["PYSPARK_SUBMIT_ARGS"] = "--master local[1] --conf spark.ui.enabled=false pyspark-shell"


def main(page: str, *tables: str) -> None:
    keep_spark_local()
    snippets = re.findall(r"^## (\w+)\n[^#]*?^```python\n(.*?)^```$", Path(page).read_text(), re.MULTILINE | re.DOTALL)
    print(json.dumps({reader: {path: rows_of(reader, snippet, path) for path in tables} for reader, snippet in snippets}))


if __name__ == "__main__":
    main(*sys.argv[1:])
