"""Times a scan of Parquet files on HDFS, in Keel and in Spark, each on all cores of this machine.

    KEEL_TEST_SERVERS='kdc hdfs' KEEL_JIT_LEVEL=4 .ci/with-servers PYTHON tools/hdfs_race.py --keel ./keel

PYTHON needs pyspark 4.1. Without .ci/with-servers, the environment must lead to a cluster: HADOOP_CONF_DIR and, for
Kerberos, a ticket. Spark writes the table and removes it. The engines take turns, and must agree. Keel's time is that
of a whole process, with its login. Spark's is that of the query alone, in one session that stays warm.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import time
import uuid
from collections.abc import Callable
from functools import partial

from pyspark.sql import SparkSession

ROWS = """SELECT id, pmod(xxhash64(id), 1000000) AS account, int(pmod(xxhash64(id, 1), 100000)) AS cents,
concat('region-', id % 50) AS region, md5(string(id)) AS note FROM range(0, {rows}, 1, {files})"""
QUERIES = {
    "all columns": """SELECT sum(id) AS ids, sum(account) AS accounts, sum(cents) AS cents, max(region) AS region,
max(note) AS note FROM parquet.`{table}`""",
    "two columns": "SELECT sum(cents) AS cents FROM parquet.`{table}` WHERE region = 'region-7'",
}

Answer = dict[str, int | str]


def use_test_servers() -> None:
    if conf := os.environ.get("KEEL_TEST_HDFS_CONF"):
        os.environ.update(HADOOP_CONF_DIR=conf, HADOOP_USER_NAME="keel")
    if kdc := os.environ.get("KEEL_TEST_KDC"):
        os.environ.update(KRB5_CONFIG=f"{kdc}/krb5.conf", KRB5CCNAME=f"FILE:{kdc}/keel.ccache")


def start_spark() -> SparkSession:
    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    builder = SparkSession.builder.master("local[*]").config("spark.driver.memory", "4g")
    builder = builder.config("spark.ui.enabled", "false").config("spark.ui.showConsoleProgress", "false")
    if kerberos := os.environ.get("KRB5_CONFIG"):
        builder = builder.config("spark.driver.extraJavaOptions", f"-Djava.security.krb5.conf={kerberos}")
    return builder.getOrCreate()


def run_keel(program: str, query: str) -> Answer:
    finished = subprocess.run([program, "sql", "--format", "jsonl", query], stdout=subprocess.PIPE, check=True)
    return dict(json.loads(finished.stdout))


def run_spark(spark: SparkSession, query: str) -> Answer:
    return dict(spark.sql(query).collect()[0].asDict())


def race(engines: dict[str, Callable[[str], Answer]], query: str, rounds: int) -> list[float]:
    """Returns each engine's median, after two rounds that warm the JVMs."""
    seconds: dict[str, list[float]] = {name: [] for name in engines}
    for _ in range(rounds + 2):
        answers = {}
        for name, run in engines.items():
            start = time.perf_counter()
            answers[name] = run(query)
            seconds[name].append(time.perf_counter() - start)
        if answers["Keel"] != answers["Spark"]:
            sys.exit(f"the engines disagree: {answers}")
    return [statistics.median(taken[2:]) for taken in seconds.values()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--keel", default="keel", help="the program to run (default: %(default)s)")
    parser.add_argument("--rows", type=int, default=20_000_000, help="default: %(default)s")
    parser.add_argument("--files", type=int, default=8, help="default: %(default)s")
    parser.add_argument("--rounds", type=int, default=5, help="timed runs of each (default: %(default)s)")
    args = parser.parse_args()
    if args.rounds < 1:
        parser.error("--rounds must be at least 1")

    use_test_servers()
    spark = start_spark()
    table = f"hdfs:/tmp/keel-race-{uuid.uuid4().hex}"
    engines: dict[str, Callable[[str], Answer]] = {"Keel": partial(run_keel, args.keel), "Spark": partial(run_spark, spark)}
    ratios = []
    try:
        spark.sql(ROWS.format(rows=args.rows, files=args.files)).write.parquet(table)
        for name, query in QUERIES.items():
            ours, theirs = race(engines, query.format(table=table), args.rounds)
            ratios.append(ours / theirs)
            print(f"{name}: Keel {ours:.2f} s, Spark {theirs:.2f} s; Keel takes {ratios[-1]:.2f} of Spark's time", flush=True)
    finally:
        path = spark._jvm.org.apache.hadoop.fs.Path(table)
        path.getFileSystem(spark._jsc.hadoopConfiguration()).delete(path, True)
    if max(ratios) >= 1:
        sys.exit("Keel is not the faster")


if __name__ == "__main__":
    main()
