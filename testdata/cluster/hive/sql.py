"""Answers SQL for internal/testing/testcluster: a line of JSON in, a line of JSON out.

sql.py duckdb                                              one session, on the standard streams
sql.py pyiceberg                                           the same, for scans in place of SQL
sql.py spark SOCKET METASTORE_URI ICEBERG_JARS [HIVE_JARS] a session for each connection
"""

import io
import json
import socketserver
import sys
from collections.abc import Callable, Iterable, Sequence

Rows = Sequence[Sequence[str | None]]


def answer(requests: Iterable[bytes], out: io.BufferedIOBase, run: Callable[[str], Rows]) -> None:
    for request in requests:
        reply: dict[str, object]
        try:
            reply = {"rows": run(json.loads(request))}
        except Exception as error:  # noqa: BLE001 - the test that asked reports it
            reply = {"error": str(error)}
        out.write(json.dumps(reply).encode() + b"\n")
        out.flush()


def serve_duckdb() -> None:
    import duckdb

    db = duckdb.connect(config={"autoinstall_known_extensions": False})

    def run(statement: str) -> Rows:
        result = db.sql(statement)
        return [] if result is None else result.project("COLUMNS(*)::VARCHAR").fetchall()

    with open(sys.stdout.fileno(), "wb") as out:
        answer(sys.stdin.buffer, out, run)


def serve_pyiceberg() -> None:
    import pyarrow
    from pyiceberg.catalog import load_catalog
    from pyiceberg.table import StaticTable

    def run(statement: str) -> Rows:
        """Takes "CATALOG TABLE FILTER", with "-" for no catalog. The first row counts the files that are read."""
        uri, name, condition = statement.split(" ", 2)
        table = StaticTable.from_metadata(name) if uri == "-" else load_catalog("test", uri=uri).load_table(name)
        scan = table.scan(row_filter=condition)
        columns = [column.cast(pyarrow.string()).to_pylist() for column in scan.to_arrow().columns]
        return [[str(len(list(scan.plan_files())))], *zip(*columns, strict=True)]

    with open(sys.stdout.fileno(), "wb") as out:
        answer(sys.stdin.buffer, out, run)


def serve_spark(socket: str, metastore: str, iceberg_jars: str, hive_jars: str = "") -> None:
    from pyspark.sql import SparkSession

    settings: dict[str, bool | float | int | str | None] = {
        "spark.master": "local[2]",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.memory": "2g",
        "spark.driver.extraClassPath": iceberg_jars,
        "spark.sql.extensions": "org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions",
        "spark.ui.enabled": False,
        "spark.ui.showConsoleProgress": False,
        "spark.hadoop.hive.metastore.uris": metastore,
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.shuffle.partitions": 2,
        # Every statement lists a Hive table's files anew, as after REFRESH. Iceberg's cache stays as it is.
        "spark.sql.filesourceTableRelationCacheSize": 0,
        "spark.sql.hive.filesourcePartitionFileCacheSize": 0,
    }
    if hive_jars:
        settings |= {
            "spark.sql.hive.metastore.version": "4.0.1",
            "spark.sql.hive.metastore.jars": "path",
            "spark.sql.hive.metastore.jars.path": hive_jars,
        }
    spark = SparkSession.Builder().config(map=settings).enableHiveSupport().getOrCreate()

    class Session(socketserver.StreamRequestHandler):
        def handle(self) -> None:
            session = spark.newSession()

            def run(statement: str) -> Rows:
                result = session.sql(statement)
                if not result.columns:
                    return []
                names = [f"c{i}" for i in range(len(result.columns))]
                rows: Rows = result.toDF(*names).selectExpr(*(f"string({name})" for name in names)).collect()
                return rows

            answer(self.rfile, self.wfile, run)

    socketserver.ThreadingUnixStreamServer(socket, Session).serve_forever()


if __name__ == "__main__":
    if sys.argv[1] == "duckdb":
        serve_duckdb()
    elif sys.argv[1] == "pyiceberg":
        serve_pyiceberg()
    else:
        serve_spark(*sys.argv[2:])
