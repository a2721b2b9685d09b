import re

from tests.ground_truth.layout import Layout, Row, numbers

ROW = re.compile(rb'\s*"(.*)"((?: +[^\s"]+){5}?)( +GROUP="[^"]*")?\s*')


def rows(data):
    kind = "timer"
    for line in re.split(rb"[\n\0]", data):
        if re.match(rb"\d+ (templated_functions|userevents)|# eventname", line):
            kind = "timer" if b"templated" in line else "event"
        elif (found := ROW.fullmatch(line)) and (values := numbers(found[2].split())):
            yield Row("timer" if found[3] else kind, found[1].removeprefix(b"(unnamed)"), values)


LAYOUTS = {
    "tau-text": Layout("profile.0.0.0", re.compile(rb"\d+ templated_functions").match, rows, True),
}
