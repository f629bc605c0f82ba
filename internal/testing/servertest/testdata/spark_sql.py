"""Runs Spark on a metastore. Each line of input is a statement as JSON, and each line of output its rows or its error.

Usage: spark_sql.py KEY=VALUE...
"""

import json
import sys

from pyspark.sql import SparkSession
from pyspark.sql import functions as F


def rows_of(spark: SparkSession, statement: str) -> list[list[str]]:
    result = spark.sql(statement)
    result = result.toDF(*(f"c{i}" for i in range(len(result.columns))))
    as_text = result.select(*(F.coalesce(F.col(name).cast("string"), F.lit("NULL")) for name in result.columns))
    return [list(row) for row in as_text.collect()] if result.columns else []


def main(*settings: str) -> None:
    spark = SparkSession.builder.config(map=dict(s.split("=", 1) for s in settings)).enableHiveSupport().getOrCreate()
    for line in sys.stdin:
        try:
            print(json.dumps({"rows": rows_of(spark, json.loads(line))}), flush=True)
        except Exception as error:
            print(json.dumps({"error": str(error)[:2000]}), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
