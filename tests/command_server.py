"""Runs the command in a fork of a process that has done the imports, which are most of a short command's time."""

import atexit
import gc
import json
import os
import pkgutil
import signal
import socket
import subprocess
import sys
import tempfile
import traceback
from functools import cache
from importlib import import_module

_LONGEST_REQUEST = 1 << 20


@cache
def _connection(root, python_path):
    ours, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    environment = {**os.environ, "PYTHONPATH": python_path, "OPENBLAS_NUM_THREADS": "1"}
    with theirs:
        server = subprocess.Popen([sys.executable, "-m", __name__], stdin=theirs, cwd=root, env=environment)
    atexit.register(server.wait)
    atexit.register(ours.close)
    return ours


def run_forked(root, arguments, environment, cwd, text, timeout):
    """As `subprocess.run` with both streams captured."""
    request = [arguments, environment, os.path.abspath(cwd or "."), timeout]
    connection = _connection(root, environment["PYTHONPATH"])
    reading, writing = os.pipe()
    mode = "r" if text else "rb"
    with open(reading, mode) as output, tempfile.TemporaryFile(mode + "+") as errors:
        socket.send_fds(connection, [json.dumps(request).encode()], [writing, errors.fileno()])
        os.close(writing)
        printed = output.read()
        status = int(connection.recv(_LONGEST_REQUEST))
        errors.seek(0)
        return subprocess.CompletedProcess(arguments, status, printed, errors.read())


def _run_command(request, streams):
    from profrepair.cli import main

    arguments, environment, cwd, timeout = json.loads(request)
    for number, stream in enumerate([os.open(os.devnull, os.O_RDONLY), *streams]):
        os.dup2(stream, number)
        os.close(stream)
    # The server's own stream objects remember what they were connected to.
    sys.stdin, sys.stdout, sys.stderr = (open(number, mode, closefd=False) for number, mode in enumerate("rww"))  # noqa: SIM115
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(environment)
    tempfile.tempdir = None
    signal.alarm(timeout or 0)
    sys.argv = ["profrepair", *arguments]
    try:
        main()
    except SystemExit as end:
        return end.code or 0
    return 0


def _serve():
    import profrepair
    from profrepair.formats.api.builder import ProfileBuilder

    for module in pkgutil.walk_packages(profrepair.__path__, "profrepair."):
        if not module.name.endswith(("__main__", ".mpi")):
            import_module(module.name)
    ProfileBuilder().build("", "")
    gc.freeze()
    connection = socket.socket(fileno=os.dup(0))
    while (received := socket.recv_fds(connection, _LONGEST_REQUEST, 2))[0]:
        request, streams, *_ = received
        if not (child := os.fork()):
            status = 70
            try:
                status = _run_command(request, streams)
                sys.stdout.flush()
                sys.stderr.flush()
            except BaseException:
                traceback.print_exc()
            os._exit(status)
        for stream in streams:
            os.close(stream)
        connection.send(b"%d" % os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))


if __name__ == "__main__":
    _serve()
