"""Write gpu_PRESET_SET.csv: the presets that need a GPU, from three seeds.

Name tables, such as ``paper_idrid``, to write only those. Runs share a GPU.
"""

import argparse

from _long_runs import write

import wtools as wt

LIU = ["ce", "rg", "poisson", "mt", "sb", "w1", "w2", "huber"]
LIU += ["ce-smooth", "w1-smooth", "w2-smooth", "huber-smooth"]
OTHERS = ["energy", "cumulative-link", "recommended"]
METHODS = {"paper": [*LIU, *OTHERS], "finetune": ["ce", "w2-smooth", *OTHERS]}
TABLES = [f"{preset}_{name}" for preset in METHODS for name in ("idrid", "breast_usg", "knees")]

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=TABLES)
    parser.add_argument("--jobs", type=int, default=6, help="runs at a time")
    arguments = parser.parse_args()
    for table in arguments.tables:
        preset, name = table.split("_", 1)
        data, options = getattr(wt.datasets, name)(), {"n_jobs": arguments.jobs, "threads": 1}
        comparison = wt.compare(data, METHODS[preset], preset=preset, device="cuda", **options)
        hardware = ", ".join(comparison.settings["hardware"])
        write(f"gpu_{table}", comparison.table().assign(hardware=hardware))
