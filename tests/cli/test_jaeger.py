"""Jaeger itself gets the example's trace."""

import os
import socket
import unittest

from servers import ServerTest, free_places

LISTENERS = [
    "collector.zipkin.host-port",
    "query.http-server.host-port",
    "collector.grpc-server.host-port",
    "admin.http.host-port",
    "collector.http-server.host-port",
    "http-server.host-port",
    "processor.jaeger-binary.server-host-port",
    "processor.jaeger-compact.server-host-port",
    "processor.zipkin-compact.server-host-port",
    "query.grpc-server.host-port",
]


class Jaeger(ServerTest):
    def test_the_launches_are_children_of_the_examples_span(self):
        zipkin, query, collector, *_ = places = free_places(len(LISTENERS))
        flags = [f"--{name}={place}" for name, place in zip(LISTENERS, places, strict=True)]
        self.start_server(os.environ["DOTCOMPUTE_TEST_JAEGER"], *flags, f"--reporter.grpc.host-port={collector}")
        self.ask(query, "/api/services", lambda _: True)  # The collectors start before it.

        trace_id = self.start_example("--launches", "25", "--zipkin", f"http://{zipkin}/api/v2/spans")["trace"]

        def named(data, name):
            return [span for span in data[0]["spans"] if span["operationName"] == name]

        data = self.ask(
            query, f"/api/traces/{trace_id}", lambda data: named(data, "request") and len(named(data, "saxpy")) >= 25
        )
        [request] = named(data, "request")
        self.assertEqual(len(named(data, "saxpy")), 25)
        self.assertIn("telemetry-example", [each["serviceName"] for each in data[0]["processes"].values()])
        for span in named(data, "saxpy"):
            self.assertEqual(
                [(each["refType"], each["spanID"]) for each in span["references"]], [("CHILD_OF", request["spanID"])]
            )
            tags = {each["key"]: each["value"] for each in span["tags"]}
            self.assertEqual((tags["dotcompute.device"], int(tags["dotcompute.items"])), ("cpu:0", 2**18))
            self.assertTrue(0 < int(tags["dotcompute.device_time_ns"]) <= 1000 * (span["duration"] + 1))

    def test_a_collector_that_is_not_there_fails_no_launch(self):
        closed = self.enterContext(socket.socket())
        closed.bind(("127.0.0.1", 0))  # It does not listen, and keeps the port from others.
        said = self.start_example("--launches", "500", "--zipkin", f"http://127.0.0.1:{closed.getsockname()[1]}/")
        self.assertEqual(said["y[0]"], "1000")
        self.example.stdin.close()
        self.assertEqual(self.example.wait(), 0)


if __name__ == "__main__":
    unittest.main()
