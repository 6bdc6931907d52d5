"""Time every public entry beside its peers: python benchmarks/speed.py [PATTERN...]

Each measurement runs in a fresh process and is stored as it finishes, so the command resumes; with
--again it measures anew. Patterns such as `target/*` or `*/tweets` choose measurements. Give it the
machine to itself: about an hour on two cores. It needs Linux, Reuters, SemEval and aclImdb, and
`pip install fasttext`. The `cuda/*` measurements run where there is a GPU.
"""

import argparse
import fnmatch
import json
import os
import platform
import subprocess
import sys
import tempfile
import time
from importlib.metadata import version
from pathlib import Path

RESULTS = Path(__file__).parents[1] / "nbs/results/speed.json"


def in_child(name: str, folder: str) -> None:
    """Take one measurement and print its rows."""
    import speed_entries
    import speed_targets

    kind, detail = name.split("/")
    if kind in speed_entries.ENTRIES:
        rows = speed_entries.measure(kind, detail, Path(folder))
    else:
        rows = (speed_targets.MEASUREMENTS | speed_targets.PREPARATIONS)[name](Path(folder))
    print("\n" + json.dumps(list(rows)))


def machine() -> dict:
    import torch

    return {
        "processor": torch.cpu.get_capabilities().get("cpu_name", platform.processor()),
        "instructions": torch.backends.cpu.get_cpu_capability(),
        "bfloat16": bool(torch.cpu.get_capabilities().get("avx512_bf16")),
        "cores": os.cpu_count(),
        "gpu": torch.cuda.get_device_name() if torch.cuda.is_available() else None,
        "python": platform.python_version(),
    } | {name: version(name) for name in ("torch", "numba", "sentence-transformers", "fasttext")}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patterns", nargs="*", default=["*"])
    parser.add_argument("--again", action="store_true")
    parser.add_argument("--folder", help="where to keep inputs and models; temporary by default")
    parser.add_argument("--child", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.child:
        return in_child(options.child, options.folder)

    import speed_entries
    import speed_targets

    here = machine()
    stored = json.loads(RESULTS.read_text()) if RESULTS.exists() else {}
    done = stored["measurements"] if stored.get("machine") == here else {}
    names = [x for x in speed_targets.MEASUREMENTS if here["gpu"] or not x.startswith("cuda/")]
    names += [f"{x}/{kind}" for kind in speed_entries.KINDS for x in speed_entries.ENTRIES]
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.folder or scratch
        Path(folder).mkdir(parents=True, exist_ok=True)
        for name in names:
            wanted = any(fnmatch.fnmatch(name, pattern) for pattern in options.patterns)
            if not wanted or (name in done and not options.again):
                continue
            start = time.perf_counter()
            for step in ("prepare/" + name.split("/")[1], name):
                command = [sys.executable, __file__, "--child", step, "--folder", folder]
                if step == name or speed_entries.needs_preparing(name, Path(folder)):
                    output = subprocess.check_output(
                        command, env=os.environ | {"TQDM_DISABLE": "1"}
                    )
            done[name] = json.loads(output.splitlines()[-1])
            RESULTS.write_text(json.dumps({"machine": here, "measurements": done}, indent=1) + "\n")
            print(f"{name}: {time.perf_counter() - start:.0f} s", flush=True)


if __name__ == "__main__":
    main()
