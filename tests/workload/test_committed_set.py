"""`fixtures/generated/`, which a real GPU gave."""

import pytest

from profrepair.workload.decay import Decay
from profrepair.workload.manifest import Manifest
from tests.support import FIXTURES
from tests.workload.sets import PROFILES, assert_is_a_clean_set, kernel_named, manifest_in

GENERATED = FIXTURES / "generated"


def test_it_is_clean_and_its_files_agree():
    manifest = assert_is_a_clean_set(GENERATED, PROFILES)
    assert (manifest["device"], manifest["result"]) == ("gpu", 0.7486508)


def test_its_manifest_from_release_1_0_0_opens():
    manifest = Manifest.model_validate_json((GENERATED / "manifest.json").read_text())
    assert (manifest.schema_version, manifest.kernels[-1].launches) == (1, 1000)


def test_its_time_agrees_with_the_independent_one():
    kernel = kernel_named(manifest_in(GENERATED), "sub_19_gpu")
    assert (kernel["launches"], kernel["grid"], kernel["block"]) == (1000, [65535, 1], 128)
    assert kernel["mean_us"] == pytest.approx(kernel["independent_mean_us"], rel=0.03)


def test_its_source_is_that_of_the_workload():
    assert (GENERATED / "decay.f90").read_text().startswith(Decay(Decay.default_size, Decay.default_steps).source())
