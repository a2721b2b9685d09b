"""Only an old pprof fails on a long line of metadata, so the finding says which."""

import profrepair
from tests.support import FIXTURES


def test_the_finding_names_the_versions(tmp_path):
    content = (FIXTURES / "tau" / "recorded" / "flat" / "profile.0.0.0").read_bytes()
    attribute = b"<attribute><name>long</name><value>%b</value></attribute>" % (b"x" * 70_000)
    (tmp_path / "profile.0.0.0").write_bytes(content.replace(b"<metadata>", b"<metadata>" + attribute))
    (finding,) = (each for each in profrepair.check(tmp_path).findings if each.rule == "too-long-for-pprof")
    assert "up to TAU 2.27.1" in finding.message
    assert "TAU 2.28 or later" in finding.remedy
