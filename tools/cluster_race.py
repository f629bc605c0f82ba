"""Times a full outer join in Keel and in Spark SQL on one cluster, with broadcasts off for both.

FACTS is a folder of Parquet files with the columns k and v, and DIMENSION one with k and w. The engines take turns, and
must agree. Each run is a new session, timed from connecting to the answer, so Keel's time includes shipping its binary.
Needs pyspark 4.1 with its Connect client, which the Python that tools/spark-cluster installs has.
"""

import argparse
import json
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from pyspark.sql.connect.session import SparkSession

QUERY = """SELECT count(*) AS n, count(v) AS facts, count(w) AS dims, sum(abs(coalesce(v, 0) - coalesce(w, 0))) AS gap
FROM f FULL OUTER JOIN d ON f.k = d.k"""
NO_BROADCAST = ("spark.sql.autoBroadcastJoinThreshold", "-1")

Answer = dict[str, int]


def run_keel(program: str, address: str, tables: dict[str, Path]) -> Answer:
    command = [program, "sql", "--cluster", address, "--set", "=".join(NO_BROADCAST), "--format", "jsonl", QUERY]
    command += [f"--table={name}={folder}" for name, folder in tables.items()]
    finished = subprocess.run(command, stdout=subprocess.PIPE, check=False)
    if finished.returncode != 0:
        sys.exit("Keel failed")  # a traceback would show the address, which may hold a token
    return dict(json.loads(finished.stdout))


def run_spark(partitions: int, address: str, tables: dict[str, Path]) -> Answer:
    spark = SparkSession.builder.remote(address).create()
    try:
        spark.conf.set(*NO_BROADCAST)
        spark.conf.set("spark.sql.shuffle.partitions", partitions)
        for name, folder in tables.items():
            spark.read.parquet(str(folder)).createOrReplaceTempView(name)
        return dict(spark.sql(QUERY).collect()[0].asDict())
    finally:
        spark.stop()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("facts", type=Path)
    parser.add_argument("dimension", type=Path)
    parser.add_argument("--cluster", default="sc://127.0.0.1:15002", help="default: %(default)s")
    parser.add_argument("--keel", default="keel", help="the program to run (default: %(default)s)")
    parser.add_argument("--rounds", type=int, default=5, help="timed runs of each, after one to warm the JVMs (default: %(default)s)")
    parser.add_argument("--spark-partitions", type=int, default=16, help="Spark SQL's shuffle partitions (default: %(default)s)")
    args = parser.parse_args()
    if args.rounds < 1:
        parser.error("--rounds must be at least 1")

    tables = {"f": args.facts.resolve(), "d": args.dimension.resolve()}
    engines: dict[str, Callable[[str, dict[str, Path]], Answer]] = {
        "Keel": partial(run_keel, args.keel),
        "Spark SQL": partial(run_spark, args.spark_partitions),
    }
    seconds: dict[str, list[float]] = {name: [] for name in engines}
    for turn in range(args.rounds + 1):
        answers = {}
        for name, run in engines.items():
            start = time.perf_counter()
            answers[name] = run(args.cluster, tables)
            seconds[name].append(time.perf_counter() - start)
        if answers["Keel"] != answers["Spark SQL"]:
            sys.exit(f"the engines disagree: {answers}")
        latest = ", ".join(f"{name} {taken[-1]:.2f} s" for name, taken in seconds.items())
        print(f"round {turn}:" if turn else "warm-up:", latest, flush=True)
    keel, spark = (statistics.median(taken[1:]) for taken in seconds.values())
    print(f"both answered {answers['Keel']}")
    print(f"medians: Keel {keel:.2f} s, Spark SQL {spark:.2f} s; Keel takes {keel / spark:.2f} of Spark SQL's time")


if __name__ == "__main__":
    main()
