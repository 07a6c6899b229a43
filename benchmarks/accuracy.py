"""The default trainer on the public records, beside linear ARX, SysIdentPy and fastcan.

    python -m benchmarks.accuracy           # records of up to 2,000 rows, one seed
    python -m benchmarks.accuracy --full    # all records, the median of three seeds

Results and models are kept in benchmarks/output/accuracy, so a run can be resumed; `--fresh`
trains again. Each fit has a process of its own, so that its peak memory can be read.
"""

import argparse
import json
import resource
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np

from benchmarks.common import OUTPUT, record_path, show
from rbfedge.runtime import load
from rbfedge.trainer import fit, read_record

CACHE = OUTPUT / "accuracy"
TARGETS = {
    "cascaded_tanks/test.csv": 0.27,
    "wiener_hammerstein/test.csv": 0.35e-3,
    "silverbox/test_multisine.csv": 0.22e-3,
    "silverbox/test_arrow_full.csv": 0.32e-3,
    "silverbox/test_arrow_no_extrapolation.csv": 0.22e-3,
    "emps/test.csv": 3.5e-3,
    "ced/test_low.csv": 0.07,
    "ced/test_high.csv": 0.07,
}


def rmse(predicted, y, init):
    """Of the first output, after the first `init` samples."""
    return float(np.sqrt(np.nanmean((predicted - y)[init:, 0] ** 2)))


def geometric_mean(values):
    return float(np.exp(np.mean(np.log(list(values)))))


def best_arx(u, y, error):
    """ARX with the lags, from 2 to 10, that have the least `error` on the last quarter."""

    def arx(rows, lags):
        return fit(u[rows], y[rows], method="linear", output_lags=lags, input_lags=range(lags + 1))

    cut = len(y) * 3 // 4
    lags = min(range(2, 11), key=lambda lags: error(arx(slice(cut), lags), u[cut:], y[cut:], 10))
    return arx(slice(None), lags)


def free_run(model, u, y, init):
    return rmse(model.simulate(u, y[:init]), y, init)


def one_step(model, u, y, init):
    return rmse(model.predict(u, y), y, init)


def entries():
    """The training records, each with its test records and the peers' errors on them."""
    return json.loads(record_path("peers.json").read_text())


def name_of(entry):
    return entry["set"] + entry["train"].removeprefix("train").removesuffix(".csv")


def read(entry, file):
    return read_record(record_path(f"{entry['set']}/{file}"))


def measure(entry, seed, effort, stem):
    train = read(entry, entry["train"])
    wall, cpu = time.perf_counter(), time.process_time()
    model = fit(train, seed=seed, effort=effort)
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    model.save(stem.with_suffix(".msgpack"))
    memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    result = {"rows": len(train), "wall": wall, "cpu": cpu, "memory": memory}
    result |= {"units": model.units, "states": model.states}
    arx = best_arx(train.u, train.y, one_step)
    for file in entry["rmse"]:
        test = read(entry, file)
        data = test.u, test.y, entry["init"]
        result[file] = {
            "free": free_run(model, *data),
            "step": one_step(model, *data) / one_step(arx, *data),
        }
    stem.with_suffix(".json").write_text(json.dumps(result))


def result_of(entry, seed, effort, fresh):
    stem = CACHE / f"{name_of(entry)}-{effort}-{seed}"
    if fresh or not stem.with_suffix(".json").exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        with ProcessPoolExecutor(1) as process:
            process.submit(measure, entry, seed, effort, stem).result()
    return json.loads(stem.with_suffix(".json").read_text())


def default_model(entry, seed=0):
    """The entry's model under default settings, trained if it is not kept."""
    result_of(entry, seed, "normal", fresh=False)
    return load(CACHE / f"{name_of(entry)}-normal-{seed}.msgpack")


def ratio(entry, result, peers=("arx", "sysidentpy", "fastcan")):
    """Our RMSE over the best of the peers', as a geometric mean over the entry's test records."""
    tests = entry["rmse"].items()
    return geometric_mean(result[file]["free"] / min(map(e.get, peers)) for file, e in tests)


def show_accuracy(entries, results):
    rows = []
    for entry, seeds in zip(entries, results, strict=True):
        for file, peers in entry["rmse"].items():
            free, step = (np.median([r[file][kind] for r in seeds]) for kind in ("free", "step"))
            record, best = f"{entry['set']}/{file}", min(peers.values())
            target = TARGETS.get(record)
            verdict = f"{target:g}, {'met' if free <= target else 'missed'}" if target else ""
            ratios = free / best, free / peers["arx"], step
            rows.append([record.removesuffix(".csv"), free, best, *ratios, verdict])
    against = ["/ best peer", "/ ARX", "One step / ARX"]
    show(["Test record", "Free-run RMSE", "Best peer", *against, "Target"], rows)
    scores = [
        geometric_mean(map(ratio, entries, seed, strict=True))
        for seed in zip(*results, strict=True)
    ]
    each = ", ".join(f"{score:.3f}" for score in scores)
    print(f"Score over {len(entries)} entries: {np.median(scores):.3f} (by seed: {each})\n")


def show_cost(entries, results, fresh):
    rows = []
    for entry, seeds in zip(entries, results, strict=True):
        tries = [result_of(entry, 0, "quick", fresh), seeds[0]]
        passed = next((r["cpu"] for r in tries if ratio(entry, r, ["fastcan"]) < 1), "never")
        sizes = (
            int(np.median([r[k] for r in seeds])) for k in ("rows", "units", "states", "memory")
        )
        times = (float(np.median([r[k] for r in seeds])) for k in ("wall", "cpu"))
        rows.append([name_of(entry), *sizes, *times, entry["search_cpu_s"], passed])
    times = ["Wall s", "CPU s", "fastcan CPU s", "CPU s to pass fastcan"]
    show(["Training record", "Rows", "Units", "States", "Peak MB", *times], rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("sets", nargs="*", help="only these sets")
    parser.add_argument("--full", action="store_true", help="all records, three seeds")
    parser.add_argument("--seeds", type=int, help="how many seeds")
    parser.add_argument("--fresh", action="store_true", help="ignore kept results")
    args = parser.parse_args()
    chosen = [entry for entry in entries() if entry["set"] in args.sets or not args.sets]
    if not (args.full or args.sets):
        chosen = [entry for entry in chosen if len(read(entry, entry["train"])) <= 2000]
    seeds = range(args.seeds or (3 if args.full else 1))
    by_seed = [[result_of(e, seed, "normal", args.fresh) for e in chosen] for seed in seeds]
    results = list(zip(*by_seed, strict=True))
    show_accuracy(chosen, results)
    show_cost(chosen, results, args.fresh)


if __name__ == "__main__":
    main()
