"""The lines of a text profile that are not rows."""

import re

FIRST_LINE = re.compile(rb"([ \t]*)(\d{1,12})[ \t]+(templated_functions[^\r\n\0]*?)[ \t]*\r?\n")
HEADING = b"# Name Calls Subrs Excl Incl ProfileCalls"
MOST_LINES_ABOVE = 20
"""Room for a pasted prompt."""

AGGREGATES_LINE = b"0 aggregates"
EVENTS_HEADING_LINE = b"# eventname numevents max min mean sumsqr"

AGGREGATES = re.compile(rb"([ \t]*)(\d{1,12}) aggregates\s*")
EVENTS_COUNT = re.compile(rb"([ \t]*)(\d{1,12}) userevents\s*")
EVENTS_HEADING = re.compile(rb"([ \t]*)# eventname numevents max min mean sumsqr\s*")
STRUCTURE = re.compile(rb"[ \t]*(?:\d{1,12} (?:aggregates|userevents)|# eventname numevents max min mean sumsqr)\s*")
LIKE_A_ROW = re.compile(rb'[ \t]*"|.*?(?:GROUP="|" +\d[\d.]* +\d)')
SECOND_FIRST_LINE = re.compile(rb'\d templated_functions[^"<\n]*(?:\n|\Z)')
END_OF_A_ROW = re.compile(rb' GROUP="|" +\d[\d.]* +\d')
NUMBERS_ALONE = re.compile(rb"(?=[^\d]*\d)[-+\d.eE \t]+\r?\n?")
