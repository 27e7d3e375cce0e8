"""Copies each request in a data folder's audit log under new ids: grow_log.py DATABASE COPIES.

Sending that many requests would take far longer than timing the page does.
"""

import sqlite3
import sys

# The id follows `S:request#` in the embedded store's keys.
COPIES = (
    """INSERT INTO log (pk, sk, item_json, item_size)
    SELECT pk || :mark, sk, replace(item_json, substr(pk, 11), substr(pk, 11) || :mark), item_size
    FROM requests""",
    """INSERT INTO "log::gsi::timeline"
    SELECT gsi_pk, gsi_sk || :mark, table_pk || :mark, table_sk,
        replace(item_json, substr(table_pk, 11), substr(table_pk, 11) || :mark)
    FROM timeline""",
)


def grow(path: str, copies: int) -> int:
    """Returns how many rows the log then lists."""
    with sqlite3.connect(path, timeout=60) as database:
        database.execute("CREATE TEMP TABLE requests AS SELECT * FROM log")
        database.execute(
            'CREATE TEMP TABLE timeline AS SELECT * FROM "log::gsi::timeline"'
        )
        for statement in COPIES:
            database.executemany(
                statement, ({"mark": f"{copy:04}"} for copy in range(copies))
            )
        return int(
            database.execute('SELECT count(*) FROM "log::gsi::timeline"').fetchone()[0]
        )


if __name__ == "__main__":
    print(grow(sys.argv[1], int(sys.argv[2])))
