"""Kill a fit at random moments, and check that the same command then finishes with the same samples.

Each trial replaces a finished result, which must stay whole until the new one is. A third of the kills wait
for a temporary file to appear, and so land in a write. Usage: kill_trial.py [CONFIG] [-n 50]
"""

import argparse
import os
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import numpy as np

import bayesfit


def start(config, output, seed, jobs=1):
    command = [sys.executable, "-m", "bayesfit", "run", config, "-o", output, f"--seed={seed}", f"--jobs={jobs}"]
    return subprocess.Popen([*command, "--overwrite"], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def writing(folder, kind):
    return any(name.endswith(".tmp") and kind in name for _, _, names in os.walk(folder) for name in names)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("config", nargs="?", default=Path(__file__).parents[1] / "configs/synthetic_global.toml")
    parser.add_argument("-n", type=int, default=50)
    arguments, rng, tally = parser.parse_args(), random.Random(0), Counter()
    signal.signal(signal.SIGINT, signal.default_int_handler)  # or as a background job the fits would ignore it
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        start(arguments.config, folder / "old.h5", 1).wait()
        began = time.monotonic()
        start(arguments.config, folder / "new.h5", 2, jobs=2).wait()
        duration = time.monotonic() - began
        old, new = (bayesfit.load(folder / file).samples for file in ("old.h5", "new.h5"))
        while tally["kills"] < arguments.n:
            output = shutil.copyfile(folder / "old.h5", folder / "fit.h5")
            process = start(arguments.config, output, 2, jobs=rng.choice([1, 2]))
            if tally["kills"] % 3:
                with suppress(subprocess.TimeoutExpired):
                    process.wait(rng.uniform(0.3, 1) * duration)  # before that it is only importing
                kill = rng.choice([signal.SIGKILL, signal.SIGKILL, signal.SIGTERM, signal.SIGINT])
            else:
                kill, kind = signal.SIGKILL, rng.choice([".h5", ".npz"])
                while process.poll() is None and not writing(folder, kind):
                    pass
            process.send_signal(kill)
            if process.wait() == 0:
                continue
            tally.update(["kills", kill.name] + ["in a write"] * writing(folder, ""))
            left = bayesfit.load(output).samples
            assert np.array_equal(left, old) or np.array_equal(left, new), "a finished result was damaged"
            assert start(arguments.config, output, 2, jobs=2).wait() == 0, "the fit did not resume"
            assert np.array_equal(bayesfit.load(output).samples, new), "the resumed fit differs"
            assert sorted(path.name for path in folder.iterdir()) == ["fit.h5", "new.h5", "old.h5"], "files are left"
    print(f"Every fit resumed to identical samples: {dict(tally)}")


if __name__ == "__main__":
    main()
