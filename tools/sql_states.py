"""Writes the SQLSTATE that Spark gives each error class of Keel's into internal/base/fault/sql_states.txt.

Needs pyspark 4.1.
"""

import json
import re
import zipfile
from pathlib import Path

import pyspark

ROOT = Path(__file__).resolve().parent.parent


def main() -> None:
    jar = next((Path(pyspark.__file__).parent / "jars").glob("spark-common-utils_*.jar"))
    with zipfile.ZipFile(jar) as archive:
        conditions = json.loads(archive.read("error/error-conditions.json"))
    sources = (path for path in ROOT.rglob("*.go") if not path.name.endswith("_test.go"))
    named = {name for path in sources for name in re.findall(r'"([A-Z][A-Z0-9_]+)[."]', path.read_text("utf-8"))}
    lines = [f"{name} {conditions[name]['sqlState']}\n" for name in sorted(named & conditions.keys())]
    (ROOT / "internal/base/fault/sql_states.txt").write_text("".join(lines), encoding="utf-8")


if __name__ == "__main__":
    main()
