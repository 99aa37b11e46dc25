#!/usr/bin/env python3
"""Load stock movements into SQLite and list what needs reordering."""

import csv
import os
import sqlite3
from contextlib import closing

SCHEMA = """
PRAGMA journal_mode = WAL;
PRAGMA foreign_keys = ON;
DROP TABLE IF EXISTS movements;
DROP TABLE IF EXISTS items;
CREATE TABLE items (sku TEXT PRIMARY KEY, name TEXT, on_hand INT CHECK (on_hand >= 0), reorder_at INT);
CREATE TABLE movements (day TEXT, sku TEXT REFERENCES items, delta INT);
"""
REPORT = """
SELECT sku, name, on_hand, reorder_at, COALESCE(MAX(day), 'never') AS last_moved,
       RANK() OVER (ORDER BY reorder_at - on_hand DESC) AS priority
FROM items LEFT JOIN movements USING (sku)
WHERE on_hand < reorder_at
GROUP BY sku ORDER BY priority, sku
"""


def rows(name):
    with open(os.path.join("data", name), newline="") as f:
        yield from csv.DictReader(f)


def main():
    with closing(sqlite3.connect(os.environ.get("STOCK_DB", ":memory:"))) as db:
        db.row_factory = sqlite3.Row
        db.executescript(SCHEMA)
        with db:
            db.executemany("INSERT INTO items VALUES (:sku, :name, :on_hand, :reorder_at)", rows("items.csv"))
        for move in rows("movements.csv"):
            try:
                with db:
                    db.execute("INSERT INTO movements VALUES (:day, :sku, :delta)", move)
                    db.execute("UPDATE items SET on_hand = on_hand + :delta WHERE sku = :sku", move)
            except sqlite3.IntegrityError as exc:
                print(f"rejected {move['day']} {move['sku']}: {exc.sqlite_errorname}")

        (booked,) = db.execute("SELECT COUNT(*) FROM movements").fetchone()
        print(f"{booked} movements booked. To reorder:")
        for row in db.execute(REPORT):
            print("{priority}. {sku:<8} {name:<13} {on_hand:>3}/{reorder_at:<3} {last_moved}".format(**row))


if __name__ == "__main__":
    main()
