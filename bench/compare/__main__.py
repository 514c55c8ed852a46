import argparse
import os
import sys
import traceback
from functools import partial
from pathlib import Path
from time import monotonic

from bench.compare.processes import isolated
from bench.compare.report import Report, machine
from bench.compare.results import Result
from bench.compare.revisions import Revision, export, resolve
from bench.compare.rows import ROWS, measure
from bench.compare.workbench import Workbench, kept
from retrieval.embedding.models import DEFAULT_MODEL

# Telemetry off, before any peer is imported. LanceDB, FAISS and the BM25 libraries send none.
_ENVIRONMENT = {
    "ANONYMIZED_TELEMETRY": "False",  # Chroma
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "LANCEDB_LOG": "error",  # or it spends time on a warning for every query
    "LANGCHAIN_TRACING_V2": "false",
    "LANGSMITH_TRACING": "false",
    "LANGSMITH_TRACING_V2": "false",
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python -m bench.compare", description="Time recallplan beside its peers."
    )
    parser.add_argument("data", type=Path, help="holds locomo/locomo10.json, 2wiki/ and hotpotqa/")
    parser.add_argument(
        "--only", nargs="+", choices=ROWS, default=ROWS, metavar="ROW", help=", ".join(ROWS)
    )
    parser.add_argument(
        "--out", type=Path, default=Path(".benchmarks"), help="the folder for the JSON and chart"
    )
    parser.add_argument(
        "--scale", type=float, default=1.0, help="shrinks stores and query counts, for a trial run"
    )
    parser.add_argument(
        "--tuning", action="store_true", help="leave out LoCoMo's held-out conversations"
    )
    parser.add_argument(
        "--against", type=_revision, metavar="REVISION", help="a commit to add as a contender"
    )
    arguments = parser.parse_args()
    if not 0 < arguments.scale <= 1:
        parser.error("--scale must be above 0 and at most 1")
    if not (arguments.data / "locomo" / "locomo10.json").is_file():
        parser.error(f"{arguments.data} has no locomo/locomo10.json")
    return arguments


def _revision(name: str) -> Revision:
    try:
        commit = resolve(name)
    except ValueError as error:
        raise argparse.ArgumentTypeError(error) from None
    return Revision(commit, kept(f"source-{commit}", partial(export, commit)))


def main() -> None:
    arguments = parse_arguments()
    os.environ.update(_ENVIRONMENT)
    bench = Workbench(
        arguments.data, arguments.out, arguments.scale, arguments.tuning, arguments.against
    )
    bench.out.mkdir(parents=True, exist_ok=True)
    conditions = {**machine(), "embedder": DEFAULT_MODEL, "scale": bench.scale}
    results: dict[str, Result] = {}
    failed = []
    for row in dict.fromkeys(arguments.only):
        started = monotonic()
        try:
            results[row] = isolated(measure, row, bench)  # so that no row warms another
        except Exception:  # the other rows are still worth their minutes
            traceback.print_exc()
            failed.append(row)
        print(f"{row}: {monotonic() - started:.0f} s", file=sys.stderr)
    report = Report(conditions, results)
    (bench.out / "results.json").write_text(report.json() + "\n")
    print(report.markdown())
    if failed:
        sys.exit(f"could not be measured: {', '.join(failed)}")


if __name__ == "__main__":
    main()
