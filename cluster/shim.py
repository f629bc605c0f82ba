"""Runs on Spark's executors, and pipes a partition's blocks through the program's own binary."""

import contextlib
import fcntl
import gc
import os
import platform
import random
import struct
import subprocess
import sys
import tempfile
import zipimport
from collections.abc import Callable, Iterator
from typing import IO, Any, cast

import pyarrow as pa
from pyspark import SparkFiles
from pyspark.sql.types import BinaryType, IntegerType, StructType

Batches = Iterator[pa.RecordBatch]
NUMBERS = ("port", "part", "bucket", "producer", "turn")


def probe(batches: Batches) -> Batches:
    """Answers a partition's one block with the platform. pa.array would be simpler, but imports pandas, which takes half a second."""
    machine = f"{platform.system()}/{platform.machine()}".encode()
    offsets = pa.py_buffer(struct.pack("=ii", 0, len(machine)))
    data = pa.Array.from_buffers(pa.binary(), 1, [None, offsets, pa.py_buffer(machine)])
    for batch in batches:
        yield pa.RecordBatch.from_arrays([*batch.columns[:-2], data], batch.schema.names[:-1])


def lighten_worker() -> None:
    """Around each task, Spark's worker reads the index of every archive it imported from, and scans all of its objects."""
    for path, importer in list(sys.path_importer_cache.items()):
        if isinstance(importer, zipimport.zipimporter):
            del sys.path_importer_cache[path]
    if gc.get_freeze_count() == 0:
        gc.freeze()


def unpacked(name: str) -> str:
    """Returns the path of the program, which the executor's first task unpacks beside the session's other files."""
    packed: str = SparkFiles.get(name)
    path = packed + "-run"
    with open(packed, "rb") as source:
        fcntl.flock(source, fcntl.LOCK_EX)
        if not os.path.exists(path):
            size = int.from_bytes(source.read(8), "little")
            with open(path + ".part", "wb") as program:
                program.write(pa.decompress(source.read(), size, "snappy"))
            os.chmod(program.name, 0o755)
            os.replace(program.name, path)
    return path


def scratch_folder() -> tempfile.TemporaryDirectory[str]:
    """Returns a new folder on one of the disks that Spark was given for its own spills."""
    local = os.environ.get("SPARK_LOCAL_DIRS")
    # Workers are forks of one process, and the task may change its working folder.
    parent = os.path.abspath(random.SystemRandom().choice(local.split(","))) if local else None
    return tempfile.TemporaryDirectory(prefix="keel-", dir=parent)


def pipe(name: str, stage: bytes, batches: Batches) -> Batches:
    path = unpacked(name)
    with scratch_folder() as scratch, tempfile.TemporaryFile(dir=scratch) as errors:
        environment = {**os.environ, "KEEL_CLUSTER_TASK": "1", "TMPDIR": scratch}
        task = subprocess.Popen([path], env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=errors)
        # The task reads all of its input before it writes, and ends when its input is closed.
        to_task = cast(IO[bytes], task.stdin)
        with contextlib.suppress(OSError, AttributeError):  # only Linux has wider pipes, and only so many
            for end in (to_task, cast(IO[bytes], task.stdout)):
                fcntl.fcntl(end, fcntl.F_SETPIPE_SZ, 1 << 20)
        try:
            with contextlib.suppress(BrokenPipeError):
                send(to_task, stage, batches)
            with contextlib.suppress(pa.ArrowInvalid, OSError):
                yield from pa.ipc.open_stream(task.stdout)
                task.wait()
        finally:
            with contextlib.suppress(BrokenPipeError):
                to_task.close()
            task.wait()
        if task.returncode != 0:
            errors.seek(max(errors.seek(0, os.SEEK_END) - 1500, 0))
            raise RuntimeError(f"Keel's task ended with status {task.returncode}: {errors.read().decode(errors='replace')}")


def send(to_task: IO[bytes], stage: bytes, batches: Batches) -> None:
    to_task.write(len(stage).to_bytes(8, "little") + stage)
    first = next(batches)
    with pa.ipc.new_stream(to_task, first.schema) as stream:
        stream.write_batch(first)
        for batch in batches:
            stream.write_batch(batch)
    to_task.flush()


def build(name: bytes, stage: bytes) -> tuple[Callable[[Batches], Batches], Any]:
    lighten_worker()
    schema = StructType()
    for column in NUMBERS:
        schema.add(column, IntegerType())
    schema.add("data", BinaryType())
    return (lambda batches: pipe(name.decode(), stage, batches)) if name else probe, schema
