"""The real nvvp, on a screen of its own. It needs no GPU, but the `java` beside it, or else on PATH, must be Java 8."""

import contextlib
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest

import profrepair
from tests.formats.cuda_log.samples import COUNTERS, KEY_VALUE, NVVP, OPENCL, saved

MISSING = [program for program in ("nvvp", "Xvfb", "openbox", "xdotool", "import") if not shutil.which(program)]
pytestmark = pytest.mark.skipif(bool(MISSING), reason=f"not installed: {', '.join(MISSING)}")

PASSING_WINDOWS = {"Nvvp", "Workspace Launcher", "NVIDIA Visual Profiler", "Progress Information"}
"""While it starts, its main window also has a title that begins with `%`."""


@contextlib.contextmanager
def running(command, **options):
    with subprocess.Popen(command, start_new_session=True, stderr=subprocess.DEVNULL, **options) as process:
        try:
            yield process
        finally:
            os.killpg(process.pid, signal.SIGTERM)


@pytest.fixture(scope="module")
def screen():
    with running(["Xvfb", "-displayfd", "1", "-screen", "0", "1280x800x24"], stdout=subprocess.PIPE) as server:
        environment = {**os.environ, "DISPLAY": f":{server.stdout.readline().decode().strip()}"}
        with running(["openbox"], env=environment):
            yield environment


def outcome(path, screen):
    """Gives "timeline" once nvvp draws a kernel, or the title of the dialog that it shows instead."""

    def output_of(*command):
        return subprocess.run(command, env=screen, capture_output=True, timeout=60).stdout

    nvvp, home = Path(shutil.which("nvvp")), path.parent
    java = shutil.which("java", path=nvvp.parent) or shutil.which("java")
    # nvvp's start script splits its arguments at blanks, so the file is named from its folder.
    command = [nvvp, "-vm", java, "-configuration", home / "settings", path.name]
    command += ["-vmargs", f"-Duser.home={home}", "-XX:TieredStopAtLevel=1"]
    with running(command, env={**screen, "HOME": str(home)}, cwd=home, stdout=subprocess.DEVNULL):
        deadline = time.monotonic() + 180
        while time.monotonic() < deadline:
            time.sleep(1)
            titles = output_of("xdotool", "search", "--onlyvisible", "--name", ".", "getwindowname", "%@").decode()
            windows = {title.strip() for title in titles.splitlines() if not title.startswith("%")} - {"Openbox", ""}
            if dialogs := windows - PASSING_WINDOWS:
                return dialogs.pop()
            if "Workspace Launcher" in windows:
                output_of("xdotool", "key", "Return")
            elif windows == {"NVIDIA Visual Profiler"}:
                pixels = output_of("import", "-window", "root", "-crop", "900x350+215+130", "-depth", "8", "rgb:-")
                red, green, blue = np.frombuffer(pixels, np.uint8).reshape(-1, 3).T.astype(int)
                # The first kernel's bars are teal.
                if np.count_nonzero((green == blue) & (green > red + 50)) > 30:
                    return "timeline"
    return "nothing"


@pytest.mark.parametrize("log", [KEY_VALUE, NVVP[:-14]], ids=["key-value", "cut"])
def test_nvvp_refuses(tmp_path, screen, log):
    assert outcome(saved(tmp_path, log, "log.csv"), screen) == "CSV Import Failed"


@pytest.mark.parametrize(
    "log",
    [KEY_VALUE.replace(b"fffff68311f26108", b"13d97a5aebb85609"), COUNTERS, OPENCL, NVVP[:-14]],
    ids=["key-value", "csv", "opencl", "cut"],
)
def test_nvvp_shows_a_timeline_after_the_repair(tmp_path, screen, log):
    profrepair.fix(saved(tmp_path, log, "log.csv"), viewer="nvvp", unsafe=True, output=tmp_path / "out")
    assert outcome(tmp_path / "out" / "log.csv", screen) == "timeline"
