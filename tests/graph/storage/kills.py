"""Kill a run at random moments, and check each time that its thread resumes to the right result.

It is a script, since only a process without threads can safely fork.
"""

import os
import random
import signal
import sqlite3
import sys
from contextlib import closing

from tests.graph.storage import programs


def kill_one(path, id, statements):
    """Whether the child was still running when it had begun that many statements."""
    progress, pipe = os.pipe()
    if (child := os.fork()) == 0:
        programs.count_and_tell(path, id, pipe)
        os._exit(0)
    os.close(pipe)
    for _ in range(statements):
        os.read(progress, 1)
    os.kill(child, signal.SIGKILL)
    status = os.waitpid(child, 0)[1]
    os.close(progress)
    return os.WIFSIGNALED(status)


def main(path, wanted):
    chance, killed = random.Random(0), []
    for id in map(str, range(2 * wanted)):
        if len(killed) < wanted and kill_one(path, id, chance.randrange(8 * programs.ROUNDS)):
            killed.append(id)
    with closing(sqlite3.connect(path)) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    expected = programs.counting().compile().invoke({"n": 0})
    print(sum(programs.count(path, id) == expected for id in killed))


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
