"""The command. Its exit codes are those of `heirloom`."""

import argparse
import json
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

from .database import Database
from .errors import Problems, WrongCode
from .reader import read
from .recovery import Code


def main() -> int:
    parser = argparse.ArgumentParser(prog="heirloom_reader", description="Verify and print one person's history.")
    parser.add_argument("server_db", metavar="SERVER_DB", type=Path, help="the server's SQLite file, opened read-only")
    parser.add_argument("code_file", metavar="CODE_FILE", help="a file with the recovery code (- is stdin)")
    arguments = parser.parse_args()
    problems = Problems()
    try:
        typed = sys.stdin.buffer.read() if arguments.code_file == "-" else Path(arguments.code_file).read_bytes()
        code = Code(typed.decode(errors="replace"))
        with closing(Database(arguments.server_db)) as db, problems.at("recovery"):
            for line in read(db, code, problems):
                print(json.dumps(line))  # ASCII only, so other people's text cannot drive a terminal.
    except WrongCode as error:
        print(error, file=sys.stderr)
        return 6
    except OSError as error:
        print(error, file=sys.stderr)
        return 1
    except sqlite3.Error as error:
        print(f"cannot read {arguments.server_db}: {error}", file=sys.stderr)
        return 1
    for problem in problems.found:
        print(problem, file=sys.stderr)
    return 4 if problems.found else 0


if __name__ == "__main__":
    sys.exit(main())
