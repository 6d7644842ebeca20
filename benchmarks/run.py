"""Run the benchmarks and print their tables: `make bench`, or `make bench PARTS="speed scale"`."""

import sys

import accuracy
import cliffs
import scale
import speed
import unproved
import uses

PARTS = {
    "speed": speed.main,
    "small": speed.small,
    "uses": uses.main,
    "cliffs": cliffs.main,
    "scale": scale.main,
    "accuracy": accuracy.main,
    "unproved": unproved.main,
}

if __name__ == "__main__":
    for name in sys.argv[1:] or PARTS:
        PARTS[name]()
