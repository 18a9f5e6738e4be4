"""What goes wrong on the machine that runs the problems."""

import re


class CannotRun(Exception):
    """Nothing can be measured as asked. The message names the cause."""


def cause_of(error: Exception) -> str:
    """A message from IREE's runtime on one line, without its source locations or its stack."""
    text = re.sub(r"(Error [\w ]+: )?\S+:\d+: [A-Z_]+; ", "", str(error)).partition("; while ")[0]
    return " ".join(text.split())[:400] or type(error).__name__
