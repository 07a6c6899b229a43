"""read_record beside the plainest call of a library that reads the same file."""

import gzip
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.io import loadmat, savemat

from benchmarks.common import best_times, show
from rbfedge.trainer import read_record


def log(rows, signals=1):
    rng = np.random.default_rng(0)
    columns = {f"{role}{k + 1}": rng.normal(0, 50, rows) for role in "uy" for k in range(signals)}
    return pd.DataFrame({"time": np.arange(rows) / 100} | columns)


def cases(folder):
    """Yields a title, the peer's name, the peer, and a path that now holds the file."""
    path, full = folder / "log", log(1_000_000)
    short = full.round(4)
    csv = "pandas.read_csv", pd.read_csv, path
    for title, frame in {
        "CSV, 1M rows, 4 decimals": short,
        "CSV, 1M rows, 17 digits": full,
        "CSV, 100k rows, 33 columns": log(100_000, 16).round(4),
        "CSV, 10k rows": short[:10_000],
        "CSV, 200 rows": short[:200],
    }.items():
        frame.to_csv(path, index=False)
        yield title, *csv

    part = short[:200_000]
    text = part.to_csv(index=False)
    path.write_text(text.replace(",", ";").replace(".", ","))
    yield "decimal commas, 200k rows", csv[0], partial(pd.read_csv, sep=";", decimal=","), path
    path.write_text(f"{text}2000.0,ERR,1\n2000.01,1,1\n")
    yield "CSV with a text cell, 200k rows", csv[0], partial(pd.read_csv, low_memory=False), path
    path.write_text(f"{text}2000.0,1,12000.01,1,1\n")
    yield (
        "CSV with joined lines, 200k rows",
        csv[0],
        partial(pd.read_csv, on_bad_lines="skip"),
        path,
    )
    path.write_bytes(gzip.compress(text.encode(), 1))
    yield "gzip, 200k rows", csv[0], partial(pd.read_csv, compression="gzip"), path
    dated = part.assign(time=pd.date_range("2024-03-13", periods=len(part), freq="s"))
    for title, form in (("ISO", "%Y-%m-%d %H:%M:%S"), ("day-first", "%d/%m/%Y %H:%M:%S")):
        dated.to_csv(path, index=False, date_format=form)
        peer = partial(pd.read_csv, parse_dates=["time"], date_format=form)
        yield f"{title} dates, 200k rows", csv[0], peer, path
    part.to_json(path, orient="records", lines=True)
    yield "JSON lines, 200k rows", "pandas.read_json", partial(pd.read_json, lines=True), path
    short[:10_000].to_excel(book := folder / "log.xlsx", index=False)
    yield ".xlsx, 10k rows", "pandas.read_excel", pd.read_excel, book
    full.to_parquet(path)
    yield "Parquet, 1M rows", "pandas.read_parquet", pd.read_parquet, path
    savemat(path, dict(full.items()), appendmat=False, do_compression=True)
    yield ".mat, 1M rows", "scipy.io.loadmat", partial(loadmat, appendmat=False), str(path)


def main():
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for title, name, peer, path in cases(Path(folder)):
            ours, theirs = best_times(partial(read_record, path), partial(peer, path), rounds=5)
            rows.append([title, 1e3 * ours, name, 1e3 * theirs, ours / theirs])
    show(["File", "read_record, ms", "Peer", "Peer, ms", "Our time / peer's"], rows)


if __name__ == "__main__":
    main()
