"""The `.cubex` files of Score-P, Scalasca and Cube's tools, and the experiment folder that holds them."""

from profrepair.formats.cubex.experiment import ScorePSettings
from profrepair.formats.cubex.format import Cubex

FORMATS = (Cubex(), ScorePSettings())
