#!/usr/bin/env python3
"""Deletes OpenPBS jobs. Those that have ended already are no error."""

import subprocess
import sys

if __name__ == "__main__":
    complaints = subprocess.run(["qdel", *sys.argv[1:]], errors="replace", capture_output=True).stderr.splitlines()
    sys.exit("\n".join(line for line in complaints if "Unknown Job Id" not in line and "has finished" not in line) or 0)
