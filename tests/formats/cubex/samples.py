"""The constructed samples. `python -m tests.formats.cubex.samples` writes them to fixtures/."""

import struct

from tests.formats.cubex.writing import (
    SETTINGS,
    Call,
    archive,
    gpu_members,
    heat_members,
    member,
    members,
    summary_members,
)
from tests.support import FIXTURES

ROW_BYTES = 4 * 8
HEAT = heat_members()
WHOLE = archive(HEAT)
HEALTHY = {
    "heat": WHOLE,
    "heat-slower": archive(heat_members(scale=1.5)),
    "compressed": archive(heat_members(order=">", compress=True)),
    "summary": archive(summary_members()),
    "gpu": archive(gpu_members()),
}


def changed(contents, found=HEAT, **options):
    """An archive with other contents for some members. None leaves a member out."""
    return archive({name: each for name, each in {**found, **contents}.items() if each is not None}, **options)


def with_value(name, cell, form, value):
    start = len(b"CUBEX.DATA") + 8 * cell
    return changed({name: HEAT[name][:start] + struct.pack(form, value) + HEAT[name][start + 8 :]})


def _without_bytes(data, after, count):
    start = data.index(after) + len(after)
    return data[:start] + data[start + count :]


_DEEP = [Call("main", 1, 1, [Call("COLLAPSE", 9, 2, paradigm="measurement", role="artificial")])]
_PREFIXED = archive({f"./{name}": content for name, content in HEAT.items()})
_LOSES = "loses-data = true\n"
_KEEPS = "loses-data = false\n"
DAMAGED = {
    "wrong-tar-checksum/32-too-low": (archive(HEAT, checksum_error=-32), _KEEPS),
    "wrong-tar-checksum/one-header": (WHOLE[:136] + b"7" + WHOLE[137:], _KEEPS),
    "missing-tar-end/after-the-anchor": (WHOLE.rstrip(b"\0"), _KEEPS),
    "bytes-after-tar-end/text": (WHOLE + b"Run finished\n", _KEEPS),
    "bytes-after-tar-end/older-file": (WHOLE + HEAT["anchor.xml"][-200:] + bytes(1024), _LOSES),
    "broken-anchor/lost-bytes": (_without_bytes(WHOLE, b"<metrics>", 16), ""),
    "broken-member/index-without-data": (changed({"5.data": None}), _LOSES),
    "broken-member/data-without-index": (changed({"1.index": None}), _KEEPS),
    "broken-member/lost-bytes": (_without_bytes(WHOLE, b"CUBEX.DATA", 16), _LOSES),
    "wrong-count/cubex-short-data": (changed({"1.data": HEAT["1.data"][: -ROW_BYTES - 5]}), _LOSES),
    "cut-short/cubex-in-the-anchor": (WHOLE[:-2000], ""),
    "cut-short/cubex-after-the-anchor": (HEALTHY["summary"][:-2000], _LOSES),
    "repeated-records/cubex-member": (member("1.data", HEAT["1.data"]) + WHOLE, _KEEPS),
    "impossible-value/cubex-nan": (with_value("1.data", 40, "<d", float("nan")), _KEEPS),
    "wrapped-counter/bytes-sent": (with_value("5.data", 0, "<q", -2), _KEEPS),
    "doubtful-value/cubex-zeroed-time": (with_value("1.data", 8, "<d", 0), ""),
    "unordered-compressed-rows/backwards": (archive(heat_members(compress=True, backwards=True)), _KEEPS),
    "collapsed-call-paths/depth-limit": (archive(members(_DEEP)), ""),
    "cubex-not-for-paraprof/member-names": (_PREFIXED, 'options = { viewer = "paraprof" }\n'),
    "cubex-not-for-hatchet/member-names": (_PREFIXED, 'options = { viewer = "hatchet" }\n'),
    "cubex-not-for-hatchet/two-roots": (archive(members([Call("init", 1, 1), Call("main", 1, 2)])), ""),
}


def write_fixtures():
    files = {f"cubex/constructed/{name}.cubex": content for name, content in HEALTHY.items()}
    for case, (content, settings) in DAMAGED.items():
        files[f"rules/{case}/profile.cubex"] = content
        files |= {f"rules/{case}/case.toml": settings.encode()} if settings else {}
    files["rules/experiment-without-profile/killed/scorep-measurement-tmp/scorep.cfg"] = SETTINGS.encode()
    for name, content in files.items():
        (FIXTURES / name).parent.mkdir(parents=True, exist_ok=True)
        (FIXTURES / name).write_bytes(content)


if __name__ == "__main__":
    write_fixtures()
