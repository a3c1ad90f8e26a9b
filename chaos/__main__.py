"""`python -m chaos simulate` runs the simulator. Any other command is a fault on real servers."""

import sys


def main(argv: list[str]) -> int:
    if argv[:1] == ["simulate"]:
        from chaos import simulate

        return simulate.main(argv[1:])
    if argv[:1] in ([], ["-h"], ["--help"]):
        print("The simulator needs no server: python -m chaos simulate --help\n", flush=True)
    from chaos import real

    return real.main(argv)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
