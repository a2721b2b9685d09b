import re

from tests.ground_truth.layout import Layout, Row

PAIR = re.compile(rb"(\w+)=\[ ([^\[\]]*) \] ?")
HEADER = re.compile(rb"(?:(?:# )?NV_Warning.*\n)*# (?:CUDA|OPENCL)_PROFILE_LOG_VERSION")


def rows(data):
    """A row's values are its cells as they are written, so that no damaged column line can change them."""
    for line in re.split(rb"[\n\0]", data):
        line = line.strip()
        if b"=[" in line:
            pairs = PAIR.findall(line)
            if not PAIR.sub(b"", line) and {b"method", b"gputime"} <= dict(pairs).keys():
                yield Row("launch", dict(pairs)[b"method"], tuple(pair for pair in pairs if pair[0] != b"method"))
        elif found := re.fullmatch(rb"((?:[\da-f.]+,)*)([^\s,]+),(\d+\.\d+(?:,[-\da-f.]*)*)", line):
            yield Row("launch", found[2], tuple((found[1] + found[3]).rstrip(b",").split(b",")))


LAYOUTS = {
    "cuda-key-value": Layout("cuda_profile_0.log", lambda data: HEADER.match(data) and b"=[" in data, rows),
    "cuda-csv": Layout("cuda_profile_0.log", lambda data: HEADER.match(data) and b"=[" not in data, rows),
}
