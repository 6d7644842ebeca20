"""Run the benchmarks and print their tables: `make bench`, or `make bench PARTS="speed scale"`."""

import sys

import accuracy
import scale
import speed
import unproved

PARTS = {
    "speed": speed.main,
    "small": speed.small,
    "scale": scale.main,
    "accuracy": accuracy.main,
    "unproved": unproved.main,
}

if __name__ == "__main__":
    for name in sys.argv[1:] or PARTS:
        PARTS[name]()
