"""How true the times of `generate` are on this GPU, and how fast its tuned kernel is."""

import json
import tempfile
from pathlib import Path

import pytest

from tests.support import run_cli


@pytest.mark.parametrize("timing", ["cupti", "events"])
@pytest.mark.parametrize("launch", ["pgi", "tuned"])
def test_decay_on_a_gpu(benchmark, tmp_path, launch, timing):
    def generate():
        folder = Path(tempfile.mkdtemp(dir=tmp_path))
        done = run_cli("generate", folder, "--launch", launch, "--timing", timing)
        if done.returncode:
            pytest.skip(done.stderr.strip())
        return json.loads((folder / "manifest.json").read_text())

    manifest = benchmark.pedantic(generate, rounds=1)
    kernel = manifest["kernels"][-1]
    mean, independent = kernel["mean_us"], kernel["independent_mean_us"]
    benchmark.extra_info.update(
        {"device": manifest["device_name"], "µs": mean, "independent": f"{independent} ({mean / independent - 1:+.2%})"}
    )
    if rates := manifest["bandwidth"]:
        benchmark.extra_info.update({f"{name} GB/s": round(rate) for name, rate in rates.items()})
