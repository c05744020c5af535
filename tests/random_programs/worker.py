"""Runs checks in another process, since a wrong module can hang a driver or bring it down."""

import multiprocessing

from random_programs.check import problem
from random_programs.compilers import CompileError


def _serve(connection):
    while True:
        try:
            arguments, options = connection.recv()
        except EOFError:
            return
        try:
            connection.send(problem(*arguments, **options))
        except CompileError as error:
            connection.send(error)
        except Exception as error:
            connection.send(f"{type(error).__name__}: {error}")


class Worker:
    def __init__(self, options, seconds):
        self.options = options
        self.seconds = seconds
        self._start()

    def _start(self):
        context = multiprocessing.get_context("spawn")
        self.connection, theirs = context.Pipe()
        self.process = context.Process(target=_serve, args=(theirs,), daemon=True)
        self.process.start()
        theirs.close()

    def problem(self, *arguments):
        self.connection.send((arguments, self.options))
        try:
            if self.connection.poll(self.seconds):
                found = self.connection.recv()
                if isinstance(found, CompileError):
                    raise found
                return found
            found = f"hung: no result in {self.seconds} s"
        except EOFError:
            found = "crashed: the process died"
        self.process.kill()
        self.process.join()
        self._start()
        return found
