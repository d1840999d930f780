"""Every feature through every interface, beside its peer, with peak memory.

python bench/run.py [TOPIC...]
"""

import os
import subprocess
import sys
from pathlib import Path

TOPICS = ("channel", "transformer", "sweeps", "link", "telemetry")


def run(topic: str) -> bool:
    """Each topic has a process of its own, so that its peak memory is its own."""
    print(f"\n### {topic.capitalize()}\n", flush=True)
    process = subprocess.Popen([sys.executable, Path(__file__).with_name(f"{topic}.py")])
    _, status, usage = os.wait4(process.pid, 0)
    print(f"\nPeak memory, peers included: {usage.ru_maxrss / 1024:.0f} MiB")
    return status == 0


if __name__ == "__main__":
    sys.exit(not all([run(topic) for topic in sys.argv[1:] or TOPICS]))
