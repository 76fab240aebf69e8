"""How long a file takes to be ready for queries, and the most memory that this needs.

    python benchmarks/data_load.py [CASE ...]

Each case runs in a new process, so the time includes imports. The files are generated sample data.
"""

import asyncio
import csv
import datetime
import json
import random
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from teashi.core.specs import BundledSpec, DataSpec
from teashi.servers.data import open_server

HEADER = ["id", "date", "customer", "city", "product", "quantity", "price", "total", "paid", "note"]


def orders(count, *, dressed=False):
    choose = random.Random(1)
    days = [datetime.date(2020, 1, 1) + datetime.timedelta(day) for day in range(1800)]
    cities = ["東京", "大阪", "福岡"] if dressed else ["Tokyo", "Osaka", "Fukuoka"]
    for number in range(count):
        day, quantity, cents = choose.choice(days), choose.randrange(1, 50), choose.randrange(100, 99_999)
        yield [
            number,
            f"{day.year}年{day.month}月{day.day}日" if dressed else day.isoformat(),
            f"Customer {choose.randrange(200_000)}",
            choose.choice(cities),
            f"P-{choose.randrange(5000):05}",
            quantity,
            cents / 100,
            f"￥{quantity * cents:,}" if dressed else quantity * cents,
            number % 3 > 0,
            "left at the door, as asked" if number % 10 == 0 else "",
        ]


def names(repeats):
    return [f"{name}{repeat or ''}" for repeat in range(repeats) for name in HEADER]


def write_csv(path, count, repeats=1, *, dressed=False):
    with path.open("w", newline="", encoding="cp932" if dressed else "utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(names(repeats))
        writer.writerows(row * repeats for row in orders(count, dressed=dressed))


def write_lines(path, count):
    with path.open("w") as file:
        file.writelines(json.dumps(dict(zip(HEADER, row, strict=True))) + "\n" for row in orders(count))


def write_workbook(path, count, repeats=1, sheets=1):
    import openpyxl

    book = openpyxl.Workbook(write_only=True)
    for number in range(sheets):
        sheet = book.create_sheet(f"orders{number}")
        sheet.append(names(repeats))
        for row in orders(count):
            sheet.append(row * repeats)
    book.save(path)


CASES = {
    "small": ("csv", lambda path: write_csv(path, 1000)),
    "100k": ("csv", lambda path: write_csv(path, 100_000)),
    "million": ("csv", lambda path: write_csv(path, 1_000_000)),
    "million-cp932": ("csv", lambda path: write_csv(path, 1_000_000, dressed=True)),
    "ten-million": ("csv", lambda path: write_csv(path, 10_000_000)),
    "jsonl": ("jsonl", lambda path: write_lines(path, 1_000_000)),
    "long-workbook": ("xlsx", lambda path: write_workbook(path, 100_000)),
    "400-wide-csv": ("csv", lambda path: write_csv(path, 3, repeats=40)),
    "4000-wide-csv": ("csv", lambda path: write_csv(path, 3, repeats=400)),
    "400-columns": ("xlsx", lambda path: write_workbook(path, 200, repeats=40)),
    "4000-columns": ("xlsx", lambda path: write_workbook(path, 200, repeats=400)),
    "20-sheets": ("xlsx", lambda path: write_workbook(path, 100, sheets=20)),
    "200-sheets": ("xlsx", lambda path: write_workbook(path, 100, sheets=200)),
}
ONLY_BY_NAME = ("ten-million", "jsonl", "long-workbook")


async def measure(path):
    started = time.perf_counter()
    async with open_server(BundledSpec(name="data", kind="data", data=(DataSpec(path),)), lambda event: None):
        seconds, usage = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_SELF)
    megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    cpu = usage.ru_utime + usage.ru_stime
    print(f"{path.stem:14} {path.stat().st_size / 1e6:8.1f} {seconds:8.2f} {cpu:8.2f} {megabytes:8.0f}")


def main(cases):
    print(f"{'case':14} {'file MB':>8} {'seconds':>8} {'CPU s':>8} {'peak MB':>8}", flush=True)
    for name in cases:
        suffix, write = CASES[name]
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, f"{name}.{suffix}")
            write(path)
            subprocess.run([sys.executable, __file__, "--measure", path], check=True)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--measure"]:
        asyncio.run(measure(Path(sys.argv[2])))
    else:
        main(sys.argv[1:] or [name for name in CASES if name not in ONLY_BY_NAME])
