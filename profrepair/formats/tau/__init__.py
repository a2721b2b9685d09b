"""The profiles of TAU, the Tuning and Analysis Utilities. docs/formats/tau.md describes the layouts."""

from profrepair.formats.tau.text.format import TauText

FORMATS = (TauText(),)
