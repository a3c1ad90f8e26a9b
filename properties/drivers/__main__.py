"""Run the suite on other libraries, and rebuild docs/other-libraries.md from what happens.

They are installed into a virtual environment of their own, at the versions in requirements.txt.
"""

import argparse
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

HERE = Path(__file__).parent


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m properties.drivers", description=__doc__)
    parser.add_argument("--check", action="store_true", help="only fail if the page is out of date")
    parser.add_argument("--env", type=Path, help="keep the environment in this folder, for reuse")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        python = installed((args.env or Path(scratch)).absolute())
        command = [python, "-m", "properties.drivers.page", *["--check"] * args.check]
        return subprocess.run(command, cwd=HERE.parents[1]).returncode


def installed(folder: Path) -> str:
    """The Python of an environment in `folder` that has the libraries."""
    builder = venv.EnvBuilder(with_pip=True, symlinks=sys.platform != "win32")
    builder.create(folder)
    python: str = builder.ensure_directories(folder).env_exe
    print(f"installing the libraries into {folder}", file=sys.stderr)
    pip = [python, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--no-compile"]
    if subprocess.run([*pip, "-r", str(HERE / "requirements.txt")]).returncode:
        sys.exit("pip could not install the libraries. Its reason is above.")
    return python


if __name__ == "__main__":
    sys.exit(main())
