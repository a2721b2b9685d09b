import pytest

import profrepair
from profrepair.model import Profile, Ptx
from tests.support import FIXTURES, load

PTX = FIXTURES / "ptx"


def test_open64s_header_gives_the_levels():
    assert load(PTX / "open64" / "wave.003.ptx").companion == Ptx(
        version="2.1",
        target="sm_20",
        compiler="open64",
        cuda_release="3.1",
        is_from_pgi=True,
        optimisation_level=3,
        debug_level=0,
        is_debug_build=False,
        has_line_information=False,
        kernels=["step_16_gpu"],
    )


@pytest.mark.parametrize(("name", "is_debug"), [("scale.ptx", False), ("scale-debug.ptx", True)])
def test_nvvms_header_leaves_the_levels_unknown(name, is_debug):
    assert load(PTX / "nvvm" / name).companion == Ptx(
        version="8.8",
        target="sm_80",
        compiler="nvvm",
        cuda_release="12.9",
        is_from_pgi=False,
        optimisation_level=None,
        debug_level=None,
        is_debug_build=is_debug,
        has_line_information=is_debug,
        kernels=["scale"],
    )


def test_check_describes_a_named_file_and_passes_over_a_walked_one():
    [note] = profrepair.check(PTX / "open64" / "wave.002.ptx").findings
    assert note.message == "it is PTX 1.4 for sm_13, compiled by Open64 of CUDA 3.1 at -O3 -g0"
    report = profrepair.check(PTX)
    assert (len(report.profiles), report.findings) == (4, ())


def test_a_folder_with_only_kept_ptx_does_not_pass():
    [problem] = profrepair.check(PTX / "open64").problems
    assert problem.message == "no profile was found in it"


def test_a_cut_at_any_byte_gives_no_fault(tmp_path):
    content = (PTX / "open64" / "wave.002.ptx").read_bytes().replace(b"\n", b"\r\n")
    recognised = []
    for length in range(len(content)):
        (tmp_path / "kept").write_bytes(content[:length])
        recognised.append(bool(profrepair.check(tmp_path / "kept").profiles))
    assert recognised == sorted(recognised)
    assert recognised[-1]


def test_code_that_embeds_ptx_is_not_ptx(tmp_path):
    (tmp_path / "kernel.h").write_text('// Generated\nconst char* ptx = R"(\n.version 7.0\n.target sm_80\n)";\n')
    assert not profrepair.check(tmp_path).profiles


@pytest.mark.parametrize(
    "name", ["ptx/nvvm/scale.ptx", "ddt/wave.html", "reframe/table.txt", "job-log/messages/disk-full.log"]
)
def test_each_companion_keeps_its_type_through_json(name):
    profile = load(FIXTURES / name)
    assert Profile.model_validate_json(profile.model_dump_json()).companion == profile.companion
