"""Servers and the example `telemetry`, on loopback, for the length of a test."""

import json
import socket
import subprocess
import urllib.error
import urllib.parse
import urllib.request
from pathlib import Path

from support import BIN, ProgramTest, wait_until

DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def free_places(count):
    """ "127.0.0.1:PORT" for each."""
    sockets = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    places = [f"127.0.0.1:{each.getsockname()[1]}" for each in sockets]
    for each in sockets:
        each.close()
    return places


class ServerTest(ProgramTest):
    def start(self, *words, **options):
        process = self.enterContext(subprocess.Popen(words, **options))
        self.addCleanup(process.kill)
        return process

    def start_server(self, *words):
        self.server = self.start(
            *words, stdout=self.enterContext(Path("server.log").open("w")), stderr=subprocess.STDOUT
        )

    def ask(self, place, path, is_enough, **query):
        """The "data" of the server's JSON, once that is enough."""

        def look():
            self.assertIsNone(self.server.poll(), Path("server.log").read_text())
            try:
                with DIRECT.open(f"http://{place}{path}?{urllib.parse.urlencode(query)}", timeout=60) as answer:
                    data = json.load(answer)["data"]
            except (urllib.error.URLError, ConnectionError):
                return None
            return [data] if is_enough(data) else None

        return wait_until(look)[0]

    def start_example(self, *words):
        """Returns the last word of each line that it prints, by the first, once it serves its metrics."""
        words = [BIN / "telemetry", "--device", "cpu", "--port", "0", *words]
        self.example = self.start(*words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        said = {}
        while "metrics" not in said:
            line = self.example.stdout.readline()
            self.assertTrue(line, "the example has ended")
            said[line.split()[0]] = line.split()[-1] if not line.startswith("y[0]") else line.split()[2]
        return said
