"""Changes and reads Delta tables with delta-rs. Each line of input is a request as JSON, and each line of output its answer."""

import json
import os
import sys
from typing import Any

import pyarrow as pa
from deltalake import DeltaTable, QueryBuilder, WriterProperties, write_deltalake
from deltalake.exceptions import CommitFailedError

SCHEMA = pa.schema([("id", pa.int64()), ("p", pa.string()), ("n", pa.int64()), ("tags", pa.list_(pa.string()))])
SMALL_GROUPS = WriterProperties(max_row_group_size=4, compression="SNAPPY")


def query(table: DeltaTable, sql: str) -> list[dict[str, Any]]:
    return list(pa.table(QueryBuilder().register("t", table).execute(sql).read_all()).to_pylist())


def answer(request: dict[str, Any]) -> object:
    path, where = request["path"], request.get("where")
    rows = pa.Table.from_pylist(request.get("rows") or [], SCHEMA)
    if request["do"] == "append":
        return write_deltalake(path, rows, mode="append", writer_properties=SMALL_GROUPS)
    table = DeltaTable(path)
    match request["do"]:
        case "read":
            return query(table, f"SELECT * FROM t WHERE {where or 'true'}")
        case "changes":
            return pa.table(table.load_cdf(starting_version=request["version"]).read_all()).drop(["_commit_timestamp"]).to_pylist()
        case "replace":
            write_deltalake(table, rows, mode="overwrite", predicate=where, writer_properties=SMALL_GROUPS)
        case "merge":
            merge = table.merge(rows, "t.id = s.id", "s", "t", writer_properties=SMALL_GROUPS)
            merge.when_matched_delete("s.n < 0").when_matched_update_all().when_not_matched_insert_all("s.n >= 0").execute()
        case "update":
            table.update({"n": "n + 1"}, predicate=where)
        case "delete":
            table.delete(where)
        case "optimize":
            table.optimize.compact()
        case "checkpoint":
            table.create_checkpoint()
        case "vacuum":
            table.vacuum(0, dry_run=False, enforce_retention_duration=False, full=True)
        case "restore":
            table.restore(request["version"])
        case other:
            raise ValueError(other)
    return None


for line in sys.stdin:
    try:
        print(json.dumps({"rows": answer(json.loads(line))}), flush=True)
    except Exception as error:
        print(json.dumps({"error": repr(error), "conflict": isinstance(error, CommitFailedError)}), flush=True)
os._exit(0)  # delta-rs can crash as its interpreter ends
