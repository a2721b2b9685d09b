"""The table of ReFrame 4.7 and later, in each `--table-format`. The user chooses its columns."""

import re
from dataclasses import dataclass, field


@dataclass
class Table:
    titles: list[str]
    separator: str | None
    """None for the plain format, whose rule of dashes shows where the columns are."""
    spans: list[tuple[int, int]] = field(default_factory=list)

    @classmethod
    def headed(cls, line: str) -> "Table | None":
        """A table, if the line is its top rule or its titles."""
        if line.lstrip().startswith("┍"):
            return cls([], "│")
        separator = next((each for each in "│|," if each in line), None)
        titles = _titles(line, separator)
        return cls(titles, separator) if titles else None

    def cells(self, line: str) -> dict[str, str] | None:
        """A row by title. Empty for a line of the table that is no row, and None for one after the table."""
        if re.fullmatch(r"[-+=\s\u2500-\u2501\u250c-\u257f]+", line):
            self.spans = self.spans or [match.span() for match in re.finditer(r"-+", line)]
            return {}
        if not self.titles:
            self.titles = _titles(line, self.separator)
            return {} if self.titles else None
        if self.separator:
            cells = _split(line, self.separator)
        elif any(line[end : end + 2].strip() for _, end in self.spans):
            return None
        else:
            cells = [line[start:end].strip() for start, end in self.spans]
        if self.separator == "," and len(cells) > len(self.titles) and "job_nodelist" in self.titles:
            # ReFrame quotes nothing, and a list of nodes has commas.
            nodes = self.titles.index("job_nodelist")
            del cells[nodes : nodes + len(cells) - len(self.titles)]
        if len(cells) != len(self.titles):
            return None
        row = dict(zip(self.titles, cells, strict=True))
        return row if row["name"] and row["pvar"] else {}


def _split(line: str, separator: str | None) -> list[str]:
    if separator is None:
        return re.split(r"\s{2,}", line.strip())
    cells = [cell.strip() for cell in line.split(separator)]
    return cells if separator == "," else cells[1:-1]


def _titles(line: str, separator: str | None) -> list[str]:
    """`pval_A` and `pval (last)` are this session's value, where the table compares or aggregates."""
    titles = [re.sub(r"_A$| \((?:last|lhs)\)$", "", title) for title in _split(line, separator)]
    return titles if {"name", "pvar", "pval"} <= set(titles) else []
