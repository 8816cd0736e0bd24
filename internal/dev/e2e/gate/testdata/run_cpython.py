"""Runs the named modules of CPython's tests, and prints the outcome of each test on a line of its own."""

import argparse
import os
import re
import unittest


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("modules", nargs="+")
    parser.add_argument("--skip", help="a pattern for the tests that are never reported as passed")
    args = parser.parse_args()

    # Tests replace and close the standard streams, so the outcomes go to a copy.
    out = os.fdopen(os.dup(1), "w", buffering=1, errors="backslashreplace")

    class Result(unittest.TestResult):
        def addSuccess(self, test):
            if not (args.skip and re.search(args.skip, test.id())):
                print("\npassed:", test.id(), file=out)

    os.chdir(os.environ["TMPDIR"])
    result = Result()
    for module in args.modules:
        unittest.defaultTestLoader.loadTestsFromName("test." + module).run(result)
    for test, reason in result.errors + result.failures + result.skipped:
        print("\nnot passed:", test.id(), reason[-900:], sep="\n", file=out)


# The children that multiprocessing spawns import this file again.
if __name__ == "__main__":
    main()
