"""Has Spark copy rows from one place to another, for each step of the JSON list on standard input.

A step has `query`, or else the file `source` with `sourceFormat` and `sourceOptions`. It writes the folder `target` with
`format` and `options`, under the `settings`, and on a machine whose clock is in `zone` if it names one.
"""

import json
import os
import sys
from pathlib import Path
from typing import Any

from pyspark.sql import SparkSession

# PySpark has Avro's classes, but not its short name.
CLASSES = {"avro": "org.apache.spark.sql.avro.AvroFileFormat"}


def start() -> SparkSession:
    jvm = Path(sys.prefix, "lib", "jvm")
    if jvm.is_dir():
        os.environ["JAVA_HOME"] = str(jvm)
    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    os.environ["PYSPARK_SUBMIT_ARGS"] = "--master local[1] --driver-java-options -XX:TieredStopAtLevel=1 pyspark-shell"
    settings: dict[str, Any] = {
        "spark.ui.enabled": False,
        "spark.sql.codegen.wholeStage": False,
        "spark.sql.codegen.factoryMode": "NO_CODEGEN",
        "spark.sql.parquet.outputTimestampType": "TIMESTAMP_MICROS",
    }
    return SparkSession.builder.config(map=settings).getOrCreate()


def copy(spark: SparkSession, step: dict[str, Any]) -> None:
    jvm: Any = spark._jvm
    zones = jvm.java.util.TimeZone
    zones.setDefault(zones.getTimeZone(step.get("zone") or os.environ["TZ"]))
    for key, value in step.get("settings", {}).items():
        spark.conf.set(key, value)
    if "query" in step:
        rows = spark.sql(step["query"])
    else:
        reader = spark.read.format(CLASSES.get(step["sourceFormat"], step["sourceFormat"]))
        rows = reader.options(**step.get("sourceOptions", {})).load(step["source"])
    rows.write.format(CLASSES.get(step["format"], step["format"])).options(**step.get("options", {})).save(step["target"])
    for key in step.get("settings", {}):
        spark.conf.unset(key)


def main() -> None:
    steps = json.load(sys.stdin)
    spark = start()
    for step in steps:
        copy(spark, step)
    spark.stop()


if __name__ == "__main__":
    main()
