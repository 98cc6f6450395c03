"""Every benchmark, or those named: python -m benchmarks [fitting batches ...]"""

import os
import platform
import subprocess
import sys
from importlib.metadata import version

PARTS = (
    "fitting",
    "batches",
    "reading",
    "command_line",
    "browser",
    "accuracy",
    "noise",
    "searches",
    "degrees",
    "surfaces",
    "shapes",
    "waveforms",
    "waveform_speed",
    "smooth",
    "peaks",
    "systems",
    "model_library",
    "forecast_coverage",
    "experiments",
    "forecast_support",
)

if unknown := set(sys.argv[1:]) - set(PARTS):
    sys.exit(f"There is no benchmark called {unknown.pop()}. They are: {', '.join(PARTS)}.")
libraries = ", ".join(f"{name} {version(name)}" for name in ("numpy", "scipy", "pandas", "lmfit"))
print(
    f"{platform.system()}, {os.cpu_count()} cores, Python {platform.python_version()}, {libraries}",
    flush=True,
)
# A process for each part, so that none inherits another's heap or caches.
failures = [
    subprocess.call([sys.executable, "-m", f"benchmarks.{part}"]) for part in sys.argv[1:] or PARTS
]
sys.exit(any(failures))
