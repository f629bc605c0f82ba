"""Writes real Spark's answers into files of query cases. testdata/queries/README.md gives their format.

Needs pyspark 4.1 and Java 17.
"""

import argparse
import json
import logging
import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException
from pyspark.logger import PySparkLogger
from pyspark.sql import DataFrame, SparkSession

TABLES = Path(__file__).resolve().parent.parent / "testdata" / "queries" / "tables.sql"
MAX_ROWS = 100


@contextmanager
def local_spark(scratch: Path, more: dict[str, str] | None = None) -> Iterator[SparkSession]:
    os.environ.update(TZ="UTC", LC_ALL="C.UTF-8", SPARK_LOCAL_IP="127.0.0.1")
    config: dict[str, bool | float | int | str | None] = {
        "spark.master": "local[2]",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1",
        "spark.ui.enabled": False,
        "spark.ui.showConsoleProgress": False,
        "spark.sql.warehouse.dir": str(scratch / "warehouse"),
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.shuffle.partitions": 1,
        "spark.sql.codegen.wholeStage": False,
        "spark.sql.codegen.factoryMode": "NO_CODEGEN",
        **(more or {}),
    }
    spark = SparkSession.builder.config(map=config).getOrCreate()
    spark.sparkContext.setLogLevel("OFF")
    for logger in ("SQLQueryContextLogger", "DataFrameQueryContextLogger"):
        PySparkLogger.getLogger(logger).setLevel(logging.CRITICAL)
    try:
        yield spark
    finally:
        spark.stop()


def cell(text: str | None) -> str:
    if text is None:
        return "NULL"
    if text in ("", "NULL") or text != text.strip() or text[0] in '">#!' or "|" in text or not text.isprintable():
        return json.dumps(text).replace("|", "\\u007c")
    return text


def is_ordered(sql: str) -> bool:
    """Reports whether a statement describes something, or has an ORDER BY outside all parentheses."""
    outer, found = sql.upper(), 1
    while found:
        outer, found = re.subn(r"\([^()]*\)", "", outer)
    return "ORDER BY" in outer or outer.startswith(("SHOW", "DESC"))


def spell(frame: DataFrame, sql: str) -> list[str]:
    # Spark makes up a name such as "(a + 1)" for a result that has none.
    header = [f"{f.name if f.name.isidentifier() else '?'} {f.dataType.simpleString()}" for f in frame.schema]
    numbered = frame.toDF(*(f"c{i}" for i in range(len(header))))
    texts = numbered.select([numbered[name].cast("string") for name in numbered.columns])
    rows = [" | ".join(map(cell, row)) for row in texts.collect()]
    if len(rows) > MAX_ROWS:
        raise SystemExit(f"more than {MAX_ROWS} rows from: {sql}")
    return [" | ".join(header), *(rows if is_ordered(sql) else sorted(rows))]


def answer(spark: SparkSession, sql: str) -> list[str]:
    try:
        frame = spark.sql(sql)
        is_assignment = sql.upper().startswith("SET ") and ("=" in sql or "TIME ZONE" in sql.upper())
        return [] if is_assignment or not frame.columns else spell(frame, sql)
    except (PySparkException, Py4JJavaError) as error:
        condition = re.search(r"\[([A-Z][A-Z0-9_.]{5,})\]", str(error).partition("\n\tat ")[0])
        if not condition:
            print(f"  an error with no class from: {sql}\n    {str(error).strip()[:200]}")
        return [f"! {condition[1]}" if condition else "!"]


def empty_catalog(spark: SparkSession) -> None:
    spark.sql("USE default")
    for database in spark.catalog.listDatabases():
        if database.name != "default":
            spark.sql(f"DROP DATABASE `{database.name}` CASCADE")
    for view in spark.sql("SHOW VIEWS").collect():
        spark.sql(f"DROP VIEW `{view.viewName}`")
    for table in spark.sql("SHOW TABLES").collect():
        spark.sql(f"DROP TABLE `{table.tableName}`")


def record(spark: SparkSession, text: str, scratch: str) -> str:
    """Runs a file's statements in order, and returns it with their answers."""
    spark.conf.set("scratch", scratch)
    for statement in TABLES.read_text(encoding="utf-8").split(";\n")[:-1]:
        spark.sql(statement)
    recorded = with_answers(spark, text)
    empty_catalog(spark)
    return recorded


def with_answers(spark: SparkSession, text: str) -> str:
    lines: list[str] = []
    for block in re.finditer(r"^#.*|^> .*(?:\n>(?:  .*)?$)*", text, re.MULTILINE):
        lines.append(block[0])
        if block[0].startswith(">"):
            lines += [*answer(spark, re.sub(r"(?m)^> ?", "", block[0])), ""]
    return "\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE")
    files: list[Path] = parser.parse_args().files
    with tempfile.TemporaryDirectory() as scratch, local_spark(Path(scratch)) as spark:
        for path in files:
            if not path.name.endswith(".keel.txt"):
                print(path, flush=True)
                recorded = record(spark.newSession(), path.read_text(encoding="utf-8"), tempfile.mkdtemp(dir=scratch))
                path.write_text(recorded, encoding="utf-8")


if __name__ == "__main__":
    main()
