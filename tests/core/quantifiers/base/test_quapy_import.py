import subprocess
import sys

SCRIPT = """
import sys
from priorbench import PACC
assert "matplotlib" not in sys.modules
import matplotlib, quapy
before = dict(matplotlib.rcParams)
assert callable(quapy.plot.binary_diagonal)
assert matplotlib.rcParams["font.size"] == before["font.size"]
assert not hasattr(quapy, "plots")
"""


def test_quapys_plots_load_only_when_they_are_used():
    subprocess.run([sys.executable, "-c", SCRIPT], check=True)
