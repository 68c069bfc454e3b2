"""Run the benchmarks and write their table: ``python -m benchmarks [TOPIC ...]``.

Given topics, it replaces their sections and keeps the others. Run it on an idle machine.
"""

import argparse
import re
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from benchmarks._harness import HEADINGS, machine, measure, table_line
from wtools._files import atomic_path

PAGE = Path(__file__).parents[1] / "docs" / "benchmarks.md"
TOPICS = sorted(path.stem for path in Path(__file__).parent.glob("[a-z]*.py"))
HEAD = """\
# Speed and memory

`make bench` writes this page; `python -m benchmarks TOPIC` measures one topic again. Each row is
measured beside its peer in the same run, and `benchmarks/TOPIC.py` has the method.
Ratios vary between runs: the small network's training step by about 0.02, and the loss against
POT and the batch of heads by up to a factor of two.
"""
SECTION = """
## {topic}

{machine}

{lines}
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("topics", nargs="*", help=f"any of {', '.join(TOPICS)}; default: all")
    topics = parser.parse_args().topics or TOPICS
    page = PAGE.read_text(encoding="utf-8") if PAGE.exists() else ""
    sections = {match[1]: match[0] for match in re.finditer(r"\n## (\w+)\n\n.*\n\n(\|.*\n)+", page)}
    for topic in topics:
        # A fresh process, so that no topic inherits another's threads, caches or memory.
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            rows = process.submit(measure, topic).result()
        if not rows:
            print(f"{topic} cannot be measured here, and keeps its section.")
            continue
        lines = "\n".join([HEADINGS, *map(table_line, rows)])
        print(lines, flush=True)
        for row in rows:
            if row.target and not row.met:
                print(f"Misses its target ({row.target}): {row.what}", flush=True)
        sections[topic] = SECTION.format(topic=topic, machine=machine(), lines=lines)
        with atomic_path(PAGE) as partial:
            body = "".join(sections.get(each, "") for each in TOPICS)
            partial.write_text(HEAD + body, encoding="utf-8")


if __name__ == "__main__":
    main()
