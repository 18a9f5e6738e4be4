"""Write the list of the installed compiler's flags that the package ships."""

import re
import subprocess
from pathlib import Path

from iree_explorer.inputs import flags
from iree_explorer.toolchain.compiler import compiler_path

FREE_TEXT = ("string", "filename", "path", "pluginfilename")


def listing():
    text = subprocess.check_output([compiler_path(), "--help-hidden"], text=True)
    found = re.findall(r"(?m)^  --?([\w.+-]+)(?:[= ]<([^>]*)>)?", text)
    marks = {name: kind and ("=text" if kind in FREE_TEXT else "=") for name, kind in found}
    return "".join(f"{name}{mark}\n" for name, mark in sorted(marks.items()))


if __name__ == "__main__":
    Path(flags.__file__).with_name("flag_names.txt").write_text(listing())
