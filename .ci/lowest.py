"""Prints a pin of each dependency to the lowest version that pyproject.toml allows.

torch is the exception, and stays at the version in constraints.txt: other releases bring gigabytes of CUDA.
"""

import re
import tomllib
from pathlib import Path

root = Path(__file__).parents[1]
project = tomllib.loads((root / "pyproject.toml").read_text())["project"]
(torch,) = re.findall(r"(?m)^torch==.+", (root / "constraints.txt").read_text())
for requirement in project["dependencies"] + project["optional-dependencies"]["cluster"]:
    name, floor = requirement.partition(",")[0].split(">=")
    print(torch if name == "torch" else f"{name}=={floor}")
