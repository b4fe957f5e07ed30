"""Every benchmark in turn. Given a folder of tables, also those beside the peers, which take about three hours."""

import subprocess
import sys

from harness import HERE

scripts = [["commands.py"], ["methods.py"], ["coverage_of_intervals.py"], ["adapting.py"], ["scale.py"], ["costs.py"]]
scripts += [["hidden_structure.py"], ["scoring.py"], ["false_alarms.py"], ["tracking_cost.py"]]
scripts += [
    [script, folder] for folder in sys.argv[1:] for script in ("same_job.py", "error_per_second.py", "rows_a_second.py")
]
for script, *arguments in scripts:
    print(f"\n{script}", flush=True)
    subprocess.run([sys.executable, HERE / script, *arguments], check=True)
