"""The profiles of TAU, the Tuning and Analysis Utilities. docs/formats/tau.md describes the layouts."""

from profrepair.formats.tau.packed.format import TauPacked
from profrepair.formats.tau.text.format import TauText
from profrepair.formats.tau.xml.format import TauAnonymizedKey, TauXml

FORMATS = (TauText(), TauAnonymizedKey(), TauXml(), TauPacked())
RULE_MODULES = ["rules", "container_rules"]
