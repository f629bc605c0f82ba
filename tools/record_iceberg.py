"""Has real Spark and Iceberg make the tables of testdata/iceberg/tables.sql, and answer the queries beside it.

Needs what record_spark.py does, and the jar org.apache.iceberg:iceberg-spark-runtime-4.1_2.13:1.12.0.
"""

import argparse
import os
import re
import tarfile
import tempfile
from pathlib import Path
from typing import Any

from pyspark.sql import SparkSession
from record_spark import local_spark, with_answers

FOLDER = Path(__file__).resolve().parent.parent / "testdata" / "iceberg"


class Maker:
    """Runs statements, and three of its own for what Spark's SQL cannot do."""

    def __init__(self, spark: SparkSession) -> None:
        self.spark = spark
        self.gateway: Any = spark.sparkContext._gateway
        self.java = self.gateway.jvm.org.apache.iceberg

    def run(self, statement: str) -> None:
        if words := re.fullmatch(r"DELETE EQUAL (.*?) FROM (\w+) (.*)", statement, re.DOTALL):
            self.delete_equal(words[1].split(", "), words[2], words[3])
        elif words := re.fullmatch(r"IMPORT INTO (\w+) (.*)", statement, re.DOTALL):
            self.import_files(words[1], words[2])
        elif words := re.fullmatch(r"ADD UUID (\w+) TO (\w+)", statement):
            uuid = self.java.types.Types.fromPrimitiveString("uuid")
            self.load(words[2]).updateSchema().addColumn(words[1], uuid).commit()
        else:
            self.spark.sql(statement)

    def load(self, name: str) -> Any:  # noqa: ANN401
        return self.java.spark.Spark3Util.loadIcebergTable(self.spark._jsparkSession, name)

    def delete_equal(self, columns: list[str], name: str, rows: str) -> None:
        """Writes the rows to a branch, and commits its new files as the deletes."""
        self.spark.sql(f"ALTER TABLE {name} CREATE BRANCH staged")
        self.spark.sql(f"INSERT INTO ice.db.{name}.branch_staged {rows}")
        table = self.load(name)
        ids = self.gateway.new_array(self.gateway.jvm.int, len(columns))
        for i, column in enumerate(columns):
            ids[i] = table.schema().findField(column).fieldId()
        change, files = table.newRowDelta(), table.snapshot("staged").addedDataFiles(table.io()).iterator()
        while files.hasNext():
            file = files.next()
            deletes = self.java.FileMetadata.deleteFileBuilder(table.spec()).ofEqualityDeletes(ids)
            deletes.withPath(file.location()).withFileSizeInBytes(file.fileSizeInBytes()).withRecordCount(file.recordCount())
            change.addDeletes(deletes.withPartition(file.partition()).build())
        change.commit()
        self.spark.sql(f"ALTER TABLE {name} DROP BRANCH staged")

    def import_files(self, name: str, query: str) -> None:
        folder, table = f"tables/db/{name}/plain", self.load(name)
        self.spark.sql(query).write.partitionBy("part").parquet(folder)
        mapping = self.java.mapping.NameMappingParser.toJson(self.java.mapping.MappingUtil.create(table.schema()))
        table.updateProperties().set("schema.name-mapping.default", mapping).commit()
        change = table.newAppend()
        for path in sorted(Path(folder).glob("*/*.parquet")):
            file = self.java.DataFiles.builder(table.spec()).withPath(str(path)).withPartitionPath(path.parent.name)
            rows = self.spark.read.parquet(str(path)).count()
            change.appendFile(file.withFileSizeInBytes(path.stat().st_size).withRecordCount(rows).build())
        change.commit()


def pack(database: Path) -> None:
    """Keeps only the last metadata file of each table, and nothing of who made it."""
    with tarfile.open(FOLDER / "tables.tar.xz", "w:xz") as archive:
        for table in sorted(database.iterdir()):
            last = f"v{(table / 'metadata/version-hint.text').read_text()}."
            for path in sorted(table.rglob("[!._]*"), key=lambda p: (p.suffix, p.name)):
                if path.is_file() and (path.suffix != ".json" or path.name.startswith(last)):
                    member = tarfile.TarInfo(str(path.relative_to(database)))
                    member.size = path.stat().st_size
                    with path.open("rb") as content:
                        archive.addfile(member, content)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jar", type=Path)
    settings = {
        "spark.driver.extraClassPath": str(parser.parse_args().jar.resolve()),
        "spark.sql.extensions": "org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions",
        "spark.sql.defaultCatalog": "ice",
        "spark.sql.catalog.ice": "org.apache.iceberg.spark.SparkCatalog",
        "spark.sql.catalog.ice.type": "hadoop",
        "spark.sql.catalog.ice.warehouse": "tables",  # a relative path, so that the tables name no real folder
        "spark.sql.catalog.ice.default-namespace": "db",
        "spark.sql.catalog.ice.cache-enabled": "false",
        "spark.sql.iceberg.executor-cache.enabled": "false",  # it gives deletes the columns of an earlier query
        "spark.sql.catalog.ice.table-override.owner": "keel",
    }
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        with local_spark(Path(scratch), settings) as spark:
            maker = Maker(spark)
            for statement in re.sub(r"(?m)^--.*\n", "", (FOLDER / "tables.sql").read_text(encoding="utf-8")).split(";\n")[:-1]:
                maker.run(statement.strip())
            queries = FOLDER / "queries.txt"
            queries.write_text(with_answers(spark, queries.read_text(encoding="utf-8")), encoding="utf-8")
        pack(Path("tables/db"))


if __name__ == "__main__":
    main()
