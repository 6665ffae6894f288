"""The command. Its exit codes are those of `heirloom`."""

import argparse
import json
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

from .database import Database
from .errors import Problems, WrongCode
from .reader import Sheets, read
from .recovery import Code
from .shares import Share, read_server_seed


def _text(file: str) -> str:
    return (sys.stdin.buffer.read() if file == "-" else Path(file).read_bytes()).decode(errors="replace")


def main() -> int:
    parser = argparse.ArgumentParser(prog="heirloom_reader", description="Verify and print one person's history.")
    parser.add_argument("server_db", metavar="SERVER_DB", type=Path, help="the server's SQLite file, opened read-only")
    parser.add_argument("files", metavar="FILE", nargs="+", help="the recovery code, or a share each (- is stdin)")
    parser.add_argument("--server-key", metavar="KEY_FILE", help="the server's key file, which shares need")
    arguments = parser.parse_args()
    if len(arguments.files) > 1 and not arguments.server_key:
        parser.error("shares open nothing without --server-key")
    problems = Problems()
    try:
        texts = [_text(file) for file in arguments.files]
        secret: Code | Sheets
        if arguments.server_key:
            secret = Sheets([Share(text) for text in texts], read_server_seed(_text(arguments.server_key)))
        else:
            secret = Code(texts[0])
        with closing(Database(arguments.server_db)) as db, problems.at("recovery"):
            for line in read(db, secret, problems):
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
