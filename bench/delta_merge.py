"""Times `keel merge` into a Delta table beside delta-rs, which take turns on copies of one table.

    PYTHON bench/delta_merge.py --keel ./keel

PYTHON needs deltalake, pyarrow and numpy. The data is made by Keel unless --accounts, --clustered and --scattered name
folders of Parquet files: a table with the key `id`, and two feeds with an `op` of I, U or D.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

PAYLOAD = """pmod(xxhash64(n, {0}, 1), 5000000) AS customer, pmod(xxhash64(n, {0}, 2), 1000000) / 100D AS balance,
    int(pmod(xxhash64(n, {0}, 3), 500)) AS visits, elt(1 + pmod(hash(n, {0}), 4), 'new', 'active', 'idle', 'closed') AS status,
    concat('city-', pmod(xxhash64(n, {0}, 4), 2000)) AS city, lower(hex(pmod(xxhash64(n, {0}, 5), 4294967296))) AS token,
    timestamp_seconds(1704067200 + pmod(xxhash64(n, {0}, 6), 31536000)) AS updated"""

# The table holds the even ids, and an insert takes the odd id next to its row.
FEED = """SELECT 2 * ({row}) + int(op = 'I') AS id, {payload}, op
    FROM (SELECT id AS n, substr('IIUUUUUUUD', 1 + pmod(hash(id), 10), 1) AS op FROM range(0, {changes}, 1, 1))"""

CONVERT = """
import os, sys
from deltalake import convert_to_deltalake
convert_to_deltalake(sys.argv[1])
os._exit(0)
"""

# delta-rs is given the changes' ranges of keys, without which it reads far more. It is timed from inside its process.
PEER = """
import os, sys, time
import numpy, pyarrow.parquet
from deltalake import DeltaTable, WriterProperties
pyarrow.parquet.read_table(sys.argv[2])
start = time.perf_counter()
changes = pyarrow.parquet.read_table(sys.argv[2])
keys = numpy.sort(changes["id"].to_numpy())
runs = numpy.split(keys, 1 + numpy.flatnonzero(numpy.diff(keys) > (keys[-1] - keys[0]) / 100))
ranges = " OR ".join(f"t.id BETWEEN {run[0]} AND {run[-1]}" for run in runs)
row = {name: "s." + name for name in changes.column_names if name != "op"}
(
    DeltaTable(sys.argv[1])
    .merge(changes, f"t.id = s.id AND ({ranges})", "s", "t", writer_properties=WriterProperties(compression="SNAPPY"))
    .when_matched_delete("s.op = 'D'")
    .when_matched_update(row, "s.op <> 'D'")
    .when_not_matched_insert(row, "s.op <> 'D'")
    .execute()
)
print(time.perf_counter() - start, flush=True)
os._exit(0)
"""


def run(*command: str | Path) -> tuple[str, float, float]:
    """Returns a command's output, its seconds and its peak memory in MiB."""
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
    assert process.stdout
    output = process.stdout.read()
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command[0]} failed")
    return output, time.perf_counter() - start, usage.ru_maxrss / 1024


def generate(keel: str, folder: Path, rows: int) -> dict[str, Path]:
    changes = rows // 1000
    queries = {
        "accounts": f"SELECT 2 * n AS id, {PAYLOAD.format(0)} FROM (SELECT id AS n FROM range(0, {rows}, 1, 120))",
        **{
            name: FEED.format(row=row, payload=PAYLOAD.format(1), changes=changes)
            for name, row in {
                "clustered": f"{rows}L * element_at(array(103, 374, 611, 949), int(1 + n % 4)) DIV 1000 + n DIV 4 * 10",
                "scattered": "n * 1000 + pmod(hash(n, 7), 1000)",
            }.items()
        },
    }
    for name, query in queries.items():
        run(keel, "sql", f"INSERT OVERWRITE DIRECTORY '{folder / name}' USING parquet {query}")
    return {name: folder / name for name in queries}


def race(keel: str, pristine: Path, feed: Path, runs: int) -> dict[str, list[tuple[float, float, float]]]:
    """Returns the seconds, the memory and the MiB written of each run, once all have left the same rows."""
    table = pristine.with_name("table")
    merge: list[str | Path] = [keel, "merge", table, feed, "--key", "id", "--op-column", "op"]
    peer: list[str | Path] = [sys.executable, "-c", PEER, table, feed]
    commands = {"delta-rs": peer, "Keel": merge, "Keel in 256 MiB": [*merge, "--memory", "256MiB"]}
    figures: dict[str, list[tuple[float, float, float]]] = {name: [] for name in commands}
    sums = set()
    for _ in range(runs):
        for name, command in commands.items():
            shutil.copytree(pristine, table, copy_function=os.link)
            os.sync()  # so that no run waits for the files of another
            output, seconds, memory = run(*command)
            written = sum(file.stat().st_size for file in table.glob("*.parquet") if not (pristine / file.name).exists())
            figures[name].append((float(output) if name == "delta-rs" else seconds, memory, written / 2**20))
            sums.add(run(keel, "sql", "--table", f"t={table}", "SELECT count(*), bit_xor(xxhash64(*)) FROM t")[0])
            shutil.rmtree(table)
    if len(sums) > 1:
        sys.exit(f"the merges left different rows: {sums}")
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--keel", required=True)
    parser.add_argument("--rows", type=int, default=30_000_000)
    parser.add_argument("--runs", type=int, default=3)
    for name in ("accounts", "clustered", "scattered"):
        parser.add_argument("--" + name, type=Path)
    args = parser.parse_args()
    os.environ["RUST_LOG"] = "error"
    with tempfile.TemporaryDirectory() as scratch:
        data = vars(args) if args.accounts else generate(args.keel, Path(scratch), args.rows)
        pristine = Path(scratch, "pristine")
        shutil.copytree(data["accounts"], pristine)
        run(sys.executable, "-c", CONVERT, pristine)
        for feed in ("clustered", "scattered"):
            figures = race(args.keel, pristine, data[feed], args.runs)
            peer = statistics.median(seconds for seconds, _, _ in figures["delta-rs"])
            for name, measured in figures.items():
                times, memories, written = zip(*measured, strict=True)
                median = statistics.median(times)
                sizes = f"peak {max(memories):5.0f} MiB  wrote {max(written):.0f} MiB"
                print(f"{feed:10}{name:16}{median:6.2f} s  {median / peer:4.2f}  {sizes}")


if __name__ == "__main__":
    main()
