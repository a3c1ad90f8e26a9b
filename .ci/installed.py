"""Install refmem alone in a new environment, and use it from a folder outside the checkout."""

import re
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

README = Path(__file__).resolve().parent.parent / "README.md"
ONLY_THE_STANDARD_LIBRARY = """
import sys
before = set(sys.modules)
import refmem
from refmem import *
loaded = {name.partition(".")[0] for name in set(sys.modules) - before}
others = loaded - sys.stdlib_module_names - {"refmem"}
assert not others, f"import refmem loaded {others}"
assert "site-packages" in refmem.__file__, refmem.__file__
"""


def main(requirement: str) -> None:
    text = README.read_text(encoding="utf-8")
    example, printed = re.findall(r"```python\n(.*?)```.*?```text\n(.*?)```", text, re.DOTALL)[0]
    with tempfile.TemporaryDirectory() as folder:
        venv.create(folder, with_pip=True, symlinks=True)

        def run(program: str, *arguments: str) -> str:
            command = [str(Path(folder, "bin", program)), *arguments]
            return subprocess.check_output(command, cwd=folder, text=True)

        run("pip", "install", "--quiet", requirement)
        run("python", "-I", "-c", ONLY_THE_STANDARD_LIBRARY)
        output = run("python", "-I", "-c", example)
        wanted = ".*".join(map(re.escape, printed.strip().split("...")))
        if not re.fullmatch(wanted, output.strip(), re.DOTALL):
            sys.exit(f"The README's example printed:\n{output}")
        print(output, run("refmem", "conform").splitlines()[-1], sep="")


if __name__ == "__main__":
    main(sys.argv[1])
