"""What `priorbench run full` does, from Python. Other suites can be named: `python run_everything.py quick`."""

import sys

import priorbench

suites = sys.argv[1:] or ["full"]
results = priorbench.run(suites, out="runs/everything")
frame = results.frame
print(frame[frame.metric.isin(["accuracy", "mae"])].groupby(["suite", "metric", "method"]).value.mean())
print(f"The report is {results.path / 'report.html'}")
sys.exit(1 if results.failures else 0)
