"""Has Spark write the Delta tables in this folder, and records its answers to queries on them in answers.json.

Needs pyspark 4.1, Java 17, and a folder with the jars of io.delta:delta-spark_4.1_2.13:4.4.1 and those of the groups
io.delta and io.unitycatalog that it depends on.
"""

import argparse
import json
import os
import re
import shutil
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from pyspark.sql import SparkSession

HERE = Path(__file__).resolve().parent


@dataclass
class Table:
    """In each statement, {t} is the table. In a query, {path} is its folder as a string."""

    name: str
    statements: list[str]
    queries: list[str] = field(default_factory=list)
    versions: list[int] | None = None  # those to read, if not all


def create(columns: str, partitions: str = "", **properties: str) -> str:
    listed = ", ".join(f"'delta.{key.replace('_', '.')}' = '{value}'" for key, value in properties.items())
    return (
        f"CREATE TABLE {{t}} ({columns}) USING delta"
        + (f" PARTITIONED BY ({partitions})" if partitions else "")
        + (f" TBLPROPERTIES ({listed})" if listed else "")
    )


def numbers(first: int, end: int, columns: str = "id, concat('v', id), CAST(id % 2 AS INT)") -> str:
    return f"INSERT INTO {{t}} SELECT {columns} FROM range({first}, {end}, 1, 1)"


def changes(bounds: str) -> str:
    return f"SELECT * EXCEPT (_commit_timestamp) FROM table_changes({{path}}, {bounds})"


def where(*conditions: str) -> list[str]:
    return [f"SELECT * FROM {{t}} WHERE {condition}" for condition in conditions]


PLAIN = "id BIGINT, v STRING, p INT"
MERGE = """MERGE INTO {t} t
USING (SELECT * FROM VALUES (0, 'gone', 0), (5, 'moved', 0), (50, 'new', 1) AS s(id, v, p)) s ON t.id = s.id
WHEN MATCHED AND s.v = 'gone' THEN DELETE WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *"""


def mapped(mode: str) -> Table:
    columns = "id BIGINT, `a b` STRING, s STRUCT<x: INT, y: STRING>, l ARRAY<STRUCT<m: INT>>, old INT, p INT"
    row = "id, concat('v', id), named_struct('x', id, 'y', 'y'), array(named_struct('m', id)), 7, id % 2"
    return Table(
        f"mapped_by_{mode}",
        [
            create(columns, "p", columnMapping_mode=mode, enableChangeDataFeed="true"),
            numbers(0, 4, row),
            "UPDATE {t} SET `a b` = 'changed' WHERE id = 1",
            "ALTER TABLE {t} RENAME COLUMN s.x TO z",
            "ALTER TABLE {t} RENAME COLUMN s.y TO x",
            "ALTER TABLE {t} RENAME COLUMN l.element.m TO n",
            "ALTER TABLE {t} RENAME COLUMN p TO part",
            "ALTER TABLE {t} DROP COLUMN old",
            "ALTER TABLE {t} ADD COLUMN old STRING",
            "INSERT INTO {t} VALUES (10, 'ten', named_struct('z', 10, 'x', 'x'), array(NULL), 1, 'new')",
            "DELETE FROM {t} WHERE id = 2",
        ],
        [*where("s.z = 10", "s.x = 'y'", "part = 1", "old IS NULL"), *map(changes, ["0, 2", "8", "1"])],
    )


TABLES = [
    Table(
        "deletion_vectors",
        [
            create(PLAIN, "p", enableDeletionVectors="true", enableChangeDataFeed="true", checkpointInterval="4"),
            numbers(0, 16),
            "DELETE FROM {t} WHERE id IN (2, 3, 15)",
            "DELETE FROM {t} WHERE id = 4",
            "UPDATE {t} SET v = 'changed' WHERE id = 7",
            MERGE,
            "RESTORE TABLE {t} TO VERSION AS OF 2",
            "DELETE FROM {t} WHERE id = 8",
        ],
        [*where("id = 15", "id > 12", "p = 1"), "SELECT count(*) n FROM {t}", *map(changes, ["0", "3, 3", "6, 6"])],
    ),
    mapped("name"),
    mapped("id"),
    Table(
        "type_widening",
        [
            create(
                "i INT, f FLOAT, d DATE, m DECIMAL(4, 1), n SMALLINT, s STRUCT<b: TINYINT>, l ARRAY<INT>, p INT",
                "p",
                enableTypeWidening="true",
                feature_timestampNtz="supported",
            ),
            "INSERT INTO {t} VALUES (1, 0.1, DATE'2024-02-29', 123.4, 3, struct(1), array(1, NULL), 1)",
            *(
                f"ALTER TABLE {{t}} ALTER COLUMN {change}"
                for change in (
                    "i TYPE DECIMAL(12, 2)",
                    "f TYPE DOUBLE",
                    "d TYPE TIMESTAMP_NTZ",
                    "m TYPE DECIMAL(22, 3)",
                    "n TYPE DOUBLE",
                    "s.b TYPE INT",
                    "l.element TYPE BIGINT",
                    "p TYPE BIGINT",
                )
            ),
            """INSERT INTO {t} VALUES (2.5, 0.1, TIMESTAMP_NTZ'2024-02-29 01:02:03.456789', 1234567890123456789.123,
            0.5, struct(1000), array(5000000000), 5000000000)""",
        ],
        where("d > TIMESTAMP_NTZ'2024-02-29 01:02:03.456'", "m = 1234567890123456789.123", "s.b = 1", "i = 1", "p < 2"),
        versions=[1, 10],
    ),
    Table(
        "v2_checkpoint",
        [
            create(
                PLAIN,
                "p",
                checkpointPolicy="v2",
                checkpointInterval="3",
                checkpoint_writeStatsAsJson="false",
                checkpoint_writeStatsAsStruct="true",
            ),
            numbers(0, 4),
            numbers(4, 8),
            "DELETE FROM {t} WHERE id = 1",
            numbers(8, 9),
        ],
        where("id = 5", "v < 'v2'"),
        versions=[2, 3, 4],
    ),
    Table(
        "change_feed",
        [
            create(PLAIN, "p"),
            numbers(0, 4),
            "ALTER TABLE {t} SET TBLPROPERTIES ('delta.enableChangeDataFeed' = 'true')",
            numbers(4, 8),
            "UPDATE {t} SET v = 'changed' WHERE id = 7",
            MERGE,
            "OPTIMIZE {t}",
            "ALTER TABLE {t} ADD COLUMN extra INT",
            "DELETE FROM {t} WHERE p = 0",
            "INSERT OVERWRITE {t} VALUES (60, 'all', NULL, 1)",
        ],
        [
            *map(changes, ["2", "3, 4", "6, 7", "8", "1", "5, 4", "10", "9, 99"]),
            changes("2") + " WHERE _change_type = 'delete' AND p = 0",
        ],
        versions=[1, 8, 9],
    ),
    Table(
        "commit_timestamps",
        [
            create(PLAIN, enableInCommitTimestamps="true", enableChangeDataFeed="true"),
            numbers(0, 2),
            numbers(2, 4),
        ],
        [
            "SELECT * FROM table_changes({path}, 0)",
            "SELECT * FROM {t} TIMESTAMP AS OF '{time1}'",
            "SELECT * FROM {t} TIMESTAMP AS OF '2001-01-01'",
            "SELECT * FROM {t} TIMESTAMP AS OF '2999-01-01'",
            *map(changes, ["'{time1}', '{time1}'", "'{time2}'", "'2001-01-01'", "'{time1}', '2999-01-01'"]),
            changes("'2999-01-01'"),
            """SELECT * EXCEPT (operationParameters, operationMetrics), operationParameters.mode,
            operationMetrics.numOutputRows FROM (DESCRIBE HISTORY {t})""",
        ],
    ),
    Table(
        "constraints",
        [
            create("id BIGINT NOT NULL COMMENT 'the key', v VARCHAR(3), p INT"),
            numbers(0, 2),
            "ALTER TABLE {t} ADD CONSTRAINT counted CHECK (id >= 0)",
        ],
    ),
]


def start_spark(jars: Path, scratch: Path) -> SparkSession:
    os.environ.update(TZ="UTC", LC_ALL="C.UTF-8", SPARK_LOCAL_IP="127.0.0.1")
    config: dict[str, bool | float | int | str | None] = {
        "spark.master": "local[1]",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.extraClassPath": f"{jars}/*",
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1",
        "spark.ui.enabled": False,
        "spark.ui.showConsoleProgress": False,
        "spark.sql.warehouse.dir": str(scratch),
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.shuffle.partitions": 1,
        "spark.sql.codegen.wholeStage": False,
        "spark.sql.codegen.factoryMode": "NO_CODEGEN",
        "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension",
        "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
        "spark.databricks.delta.snapshotPartitions": 1,
        "spark.databricks.delta.writeChecksumFile.enabled": False,
    }
    spark = SparkSession.builder.config(map=config).getOrCreate()
    spark.sparkContext.setLogLevel("OFF")
    return spark


def answer(spark: SparkSession, sql: str) -> dict[str, object]:
    """Gives the columns and the sorted rows as text, or else the class of the error."""
    try:
        if described := re.fullmatch(r"(.*)\((DESCRIBE .*)\)", sql, re.DOTALL):
            spark.sql(described[2]).createOrReplaceTempView("described")
            sql = described[1] + "described"
        frame = spark.sql(sql)
        rows = frame.selectExpr("CAST(struct(*) AS STRING)").collect()
    except Exception as error:
        found = re.search(r"\[([A-Z_.]+)\]", str(error))
        return {"error": found[1] if found else str(error).splitlines()[0]}
    columns = ", ".join(f"{column.name} {column.dataType.simpleString()}" for column in frame.schema)
    return {"columns": columns, "rows": sorted(row[0] for row in rows)}


def make(spark: SparkSession, table: Table, scratch: Path) -> None:
    folder, kept = scratch / table.name, HERE / table.name
    name = f"delta.`{folder}`"
    for statement in table.statements:
        spark.sql(statement.replace("{t}", name)).collect()
    history = spark.sql(f"DESCRIBE HISTORY {name}").selectExpr("version", "CAST(timestamp AS STRING)").collect()
    times = {f"time{version}": time for version, time in history}
    versions = [f"SELECT * FROM {{t}} VERSION AS OF {version}" for version in table.versions or range(len(history))]
    answers = []
    for query in versions + table.queries:
        sql = " ".join(query.format(t="{t}", path="{path}", **times).split())
        answers.append({"sql": sql} | answer(spark, sql.format(t=name, path=f"'{name}'")))
    shutil.rmtree(kept, ignore_errors=True)
    shutil.copytree(folder, kept / "table", ignore=shutil.ignore_patterns("*.crc"))
    (kept / "answers.json").write_text("[\n" + ",\n".join(map(json.dumps, answers)) + "\n]\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jars", type=Path)
    parser.add_argument("names", nargs="*", help="the tables to make, if not all")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        spark = start_spark(arguments.jars.resolve(), Path(scratch))
        for table in TABLES:
            if not arguments.names or table.name in arguments.names:
                make(spark, table, Path(scratch))
        spark.stop()


if __name__ == "__main__":
    main()
