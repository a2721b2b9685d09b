"""What ReFrame prints: a line for each result, the summary of failures, and the performance report.

The report has had three layouts: star bullets (to 3.x), bracketed names (4.0 to 4.6) and a table (from 4.7).
"""

import re
from collections.abc import Callable, Sequence

from profrepair.core.text import decode, plural
from profrepair.formats.api.blocks import Block
from profrepair.formats.api.common_rules import CUT_SHORT, MAYBE_CUT
from profrepair.formats.api.format import Hit
from profrepair.formats.api.reading import Reading, Source
from profrepair.formats.reframe.rules import TEST_FAILED
from profrepair.formats.reframe.session import RESULTS, Case, Metric, Session, number_of
from profrepair.formats.reframe.table import Table
from profrepair.formats.textio import quoting
from profrepair.formats.textio.embedded import unwrap_text
from profrepair.formats.textio.lines import BYTE_ORDER_MARK

KEYS = (b"PERFORMANCE REPORT", b"[ReFrame Setup]", b"FAILURE INFO for ", b" test case(s) from ", b" check(s)")

_LONGEST_LINE = 4000
_PLACE = r"(?: /[0-9a-f]{8})? (?:on (?P<system>\S+) using |@(?P<partition>[^\s+]+)\+)(?P<environment>\S+)"
_STATUS = rf"\[ +(?P<status>[A-Z]+) +\] (?:\( *\d+/\d+\) )?(?P<name>\S.*?){_PLACE}"
_TOTALS = r"\[ +[A-Z]+ +\] Ran \d\S* test case\(s\) from \d+ check\(s\) \((\d{1,9}) failure"
_BRACKETED_NAME = r"\[(.+?)(?: /[0-9a-f]{8})? @(\S+):([^\s:\]]++)\]"
_BRACKETED_METRIC = r"- (?>(.+?): )(\S++) ?(?>(.*?) ?\(r: ?)([^\s,]++)(?>.*?l: ?)([^\s,%]++)(%?),? u: ?([^\s%)]++)%?\)"


class ConsoleReader:
    def __init__(self, source: Source, reading: Reading) -> None:
        self._is_log = not quoting.holds_quotations(source, reading.path)
        self._reading = reading
        self._session = Session()
        self._cases: dict[tuple[str, str], dict[str, Case]] = {}
        """By name and environment, then by system."""
        self._section: Callable[[str], bool] | None = None
        """Reads a line of the section that is open, and says whether it belonged there."""
        self._is_near = True
        self._line = 0
        self._case: Case | None = None
        self._name = self._system = self._environment = ""
        self._table: Table | None = None
        self._is_running = False
        self._failures: tuple[int, int] | None = None
        """How many the last line of totals counts, and where it stands."""

    def feed(self, block: Block, hits: Sequence[Hit] | None) -> bool:
        # Far from any key and outside a session, the lines are another program's.
        if self._is_log and (hits or self._is_near or self._section or self._is_running):
            lines = decode(quoting.without_colours(block.data.removeprefix(BYTE_ORDER_MARK))).split("\n")
            for self._line, line in enumerate(lines, block.first_line):
                if self._section or "[" in line or "PERFORMANCE REPORT" in line or "FAILURE INFO" in line:
                    line = unwrap_text(line[:_LONGEST_LINE])[1]
                    self._read(line.strip(), line)
            if lines[-1].strip():
                self._doubt_last_line(lines[-1][-200:].strip())
        self._is_near = bool(hits)
        return False

    def finish(self) -> bool:
        reading, cases = self._reading, self._session.cases
        if not cases and not self._failures:
            return False
        if self._is_running and self._session.version:
            effect, remedy = "The results of later tests are missing.", "Wait for ReFrame to end, or run it again."
            reading.flag(CUT_SHORT, "the output ends before ReFrame's totals", effect=effect, remedy=remedy)
        if self._failures and self._failures[0] and not any(case.result == "fail" for case in cases):
            reading.flag(TEST_FAILED, f"{plural(self._failures[0], 'test')} failed", line=self._failures[1])
        if self._failures and not self._failures[0]:
            for case in cases:
                case.result = case.result or "pass"
        self._session.hand_over(reading)
        return True

    def _doubt_last_line(self, text: str) -> None:
        """With no line end, a value is whole only if something follows it."""
        if re.search(r": \S+ \S|(?:│|pass|fail)$", text):
            return
        for case in self._session.cases:
            for metric in [metric for metric in case.metrics.values() if metric.line == self._line]:
                del case.metrics[metric.name]
                message = "the last value may be cut, and is not loaded"
                self._reading.flag(MAYBE_CUT, message, line=self._line, effect="The value may lack digits.")

    def _read(self, text: str, line: str) -> None:
        if not text:
            return
        if re.fullmatch(r"=* ?PERFORMANCE REPORT ?=*", text):
            self._section, self._case, self._table, self._is_running = self._report_line, None, None, False
            self._name = self._system = ""
        elif match := re.fullmatch(r"FAILURE INFO for (.+?)(?: \(run: \S+\)| \(for the last of .*)?", text):
            self._section, self._name, self._system, self._case = self._failure_line, match[1], "", None
        elif text == "[ReFrame Setup]":
            self._section = self._setup_line
        elif self._section == self._report_line and self._table_line(line):
            pass
        elif not (self._section and self._section(text)):
            self._section = None
            self._progress_line(text)

    def _progress_line(self, text: str) -> None:
        if match := re.match(_TOTALS, text):
            self._failures, self._is_running = (int(match[1]), self._line), False
        elif match := re.match(_STATUS, text):
            case = self._case_for(match["name"], match["system"] or match["partition"], match["environment"])
            self._is_running |= match["status"] == "RUN"
            if (result := RESULTS.get(match["status"].lower())) and self._session.replaces(case.result, result):
                case.result, case.line = result, self._line

    def _setup_line(self, text: str) -> bool:
        if match := re.match(r"version: +(\S+)", text):
            self._session.version = match[1]
        elif text.startswith("command:"):
            self._session.command = text
        return match is not None

    def _failure_line(self, text: str) -> bool:
        label, _, value = (part.strip() for part in text.partition(":"))
        if label == "* Expanded name":
            self._name = value
        elif label == "* System partition":
            self._system = value
        elif label == "* Environment":
            self._case = self._case_for(self._name, self._system, value)
            self._case.result = "fail"
        elif label == "* Failing phase" and self._case:
            self._case.failed_phase = value
        elif label == "* Reason" and self._case:
            self._case.reason = value
        return label != "* Reason" and not text.startswith(("---", "["))

    def _table_line(self, line: str) -> bool:
        if self._table is None:
            self._table = Table.headed(line[:_LONGEST_LINE])
            return self._table is not None
        cells = self._table.cells(line[:_LONGEST_LINE])
        if cells:
            self._reading.layout = "table"
            system, _, environment = cells.get("sysenv", "").partition("+")
            case = self._case_for(cells["name"], system, environment)
            # Results of earlier sessions can stand in the table too.
            case.result = case.result or RESULTS.get(cells.get("result", ""))
            if cells.get("presult") == "fail" and case.result is None:
                case.result, case.failed_phase = "fail", "performance"
            bounds = (number_of(cells.get(column)) for column in ("pref", "plower", "pupper"))
            case.metrics[cells["pvar"]] = Metric(
                cells["pvar"], cells["pval"], cells.get("punit", ""), self._line, *bounds
            )
        return cells is not None

    def _report_line(self, text: str) -> bool:
        if re.fullmatch(r"-{10,}", text):
            self._name, self._case = "", None
            return True
        if self._table or text in ("...", "[...]"):
            return not self._table
        if match := re.fullmatch(_BRACKETED_NAME, text):
            self._reading.layout, self._name, self._case = "brackets", "", self._case_for(*match.groups())
            return True
        return self._bracketed_line(self._case, text) if self._case and not self._name else self._star_line(text)

    def _bracketed_line(self, case: Case, text: str) -> bool:
        if match := re.fullmatch(_BRACKETED_METRIC, text):
            scale = 100 if match[6] else 1
            lower, upper = (None if bound is None else bound / scale for bound in map(number_of, match.group(5, 7)))
            case.metrics[match[1]] = Metric(match[1], match[2], match[3], self._line, number_of(match[4]), lower, upper)
        elif match := re.fullmatch(r"num_tasks: (-?\d{1,9})", text):
            case.tasks = int(match[1])
        return re.match(r"- |\w+:", text) is not None

    def _star_line(self, text: str) -> bool:
        """A partition is printed only where it changes, and it alone has a colon."""
        if not self._name:
            self._name, self._environment = text, ""
            return not text.startswith(("[", "=", "Log file", "Run report"))
        if match := re.fullmatch(r"- ([^\s:]+)(:\S+)?", text):
            self._case = None
            self._system, self._environment = (text[2:], "") if match[2] else (self._system, match[1])
            return True
        match = re.fullmatch(r"\* (.+?):(?: (\S*) ?(.*))?", text)
        if match is None or not self._system or not self._environment:
            return False
        self._reading.layout = "stars"
        self._case = self._case or self._case_for(self._name, self._system, self._environment)
        name, value, unit = match.groups("")
        if name == "num_tasks" and re.fullmatch(r"-?\d{1,9}", value):
            self._case.tasks = int(value)
        else:
            unit = "" if unit in ("None", "(no unit specified)") else unit
            self._case.metrics[name] = Metric(name, value, unit, self._line)
        return True

    def _case_for(self, name: str, system: str, environment: str) -> Case:
        alike = self._cases.setdefault((name, environment), {})
        if system not in alike and self._section == self._failure_line:
            # Some versions name only the system in the summary of failures, not its partition.
            unexplained = (case for case in alike.values() if case.result == "fail" and not case.reason)
            if case := next((case for case in unexplained if case.system.startswith(f"{system}:")), None):
                return case
        if system not in alike:
            alike[system] = Case(name, system, environment, self._line)
            self._session.cases.append(alike[system])
        return alike[system]
