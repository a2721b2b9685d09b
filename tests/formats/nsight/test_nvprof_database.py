import pytest

import profrepair
from tests.formats.nsight.samples import CONSTRUCTED, changed, sums
from tests.support import FIXTURES, load, rules_of, writable_copy

TIMELINE = CONSTRUCTED / "timeline.nvvp"
KERNELS = "CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL"


def test_every_kind_of_row_is_loaded():
    profile = load(TIMELINE)
    assert sums(profile, "kernel") == {"relax(float*, int)": (150, 7500), "sub_19_gpu": (50, 1500)}
    assert sums(profile, "copy") == {"[CUDA memcpy HtoD]": (1, 2.5)}
    assert sums(profile, "routine") == {
        "cudaMemcpy": (1, 4),
        "cudaLaunchKernel": (150, 600),
        "cuLaunchKernel": (50, 200),
    }
    assert sums(profile, "region") == {"solve": (1, 30000), "acc_compute_construct@jacobi.f90:19": (1, 10)}
    host, device = profile.threads
    assert (host.metadata, device.device) == ({"pid": "4242", "tid": "77"}, "Tesla V100-SXM2-16GB")
    assert (device.launches.origin_ns, device.launches.start.min()) == (1600000000 * 10**9 + 2000, 0)
    assert not profile.findings


@pytest.mark.parametrize(
    ("script", "errors"),
    [
        (f"DELETE FROM {KERNELS} WHERE _id_ = 1", {"kernels-dropped"}),
        (f"DELETE FROM {KERNELS} WHERE _id_ = 2", {"kernels-dropped"}),
        (f"UPDATE {KERNELS} SET start = 0, end = 0 WHERE _id_ = 2", {"impossible-value"}),
        # With --metrics, --kernels chooses which are recorded.
        (f"DELETE FROM {KERNELS} WHERE _id_ > 1; INSERT INTO CUPTI_ACTIVITY_KIND_METRIC VALUES (1, 1, 2)", set()),
    ],
)
def test_losses(tmp_path, script, errors):
    report = profrepair.check(changed(TIMELINE, tmp_path / "timeline.nvvp", script))
    assert rules_of(report) == rules_of(report, "error") == errors


def test_a_folder_still_gives_the_printed_tables_that_it_gave_before(tmp_path):
    printed = writable_copy(min((FIXTURES / "nvprof" / "constructed").glob("*summary*")), tmp_path)
    ranks = len({thread.node for thread in load(printed).threads})
    writable_copy(TIMELINE, tmp_path)
    with pytest.warns(profrepair.SeveralProfilesWarning):
        assert profrepair.load(tmp_path).path == str(printed)
    assert profrepair.check(tmp_path, expect_ranks=ranks, expect_gpu=True).exit_status == 0
