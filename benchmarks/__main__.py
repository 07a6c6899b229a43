"""Times every feature beside its peers: `python -m benchmarks`, or name the ones to run."""

import subprocess
import sys

SPEED = [
    "stepping",
    "training",
    "refinement",
    "accuracy",
    "reading",
    "streaming",
    "reports",
    "interfaces",
    "firmware",
]

failed = []
for name in sys.argv[1:] or SPEED:
    print(f"## {name}\n", flush=True)
    if subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], check=False).returncode:
        failed.append(name)
sys.exit(f"failed: {', '.join(failed)}" if failed else 0)
