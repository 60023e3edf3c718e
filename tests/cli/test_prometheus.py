"""Prometheus itself scrapes the example."""

import json
import os
import unittest
import urllib.parse
from pathlib import Path
from unittest import mock

from servers import ServerTest, free_places


class Prometheus(ServerTest):
    def query(self, expression):
        found = self.ask(self.place, "/api/v1/query", lambda data: data["result"], query=expression)
        [series] = found["result"]
        return float(series["value"][1])

    def test_queries_give_what_the_example_did(self):
        self.enterContext(mock.patch.dict(os.environ, DOTCOMPUTE_POOL_RETENTION_MS="0"))  # However late the scrape is.
        target = urllib.parse.urlparse(self.start_example("--launches", "1234")["metrics"]).netloc
        job = {"job_name": "example", "scrape_interval": "1s", "static_configs": [{"targets": [target]}]}
        Path("prometheus.yml").write_text(json.dumps({"scrape_configs": [job]}))
        [self.place] = free_places(1)
        self.start_server(
            os.environ["DOTCOMPUTE_TEST_PROMETHEUS"],
            "--config.file=prometheus.yml",
            "--storage.tsdb.path=data",
            f"--web.listen-address={self.place}",
        )

        self.assertEqual(self.query('dotcompute_kernel_launches_total{kernel="saxpy", device="cpu:0"}'), 1234)
        self.assertEqual(self.query("sum(dotcompute_kernel_items_total)"), 1234 * 2**18)
        self.assertTrue(1000 <= self.query("dotcompute_kernel_duration_seconds_count") <= 1234)
        self.assertGreater(self.query("histogram_quantile(0.5, dotcompute_kernel_duration_seconds_bucket)"), 0)
        self.assertGreater(self.query("dotcompute_kernel_throughput_bytes_per_second_sum"), 0)
        self.assertEqual(self.query('dotcompute_memory_allocated_bytes{device="host"}'), 0)
        self.assertEqual(self.query('dotcompute_pool_idle_bytes{device="host"}'), 2 * 2**20)
        self.assertTrue(0 <= self.query("dotcompute_device_utilization_ratio") <= 1)
        self.example.stdin.close()
        self.assertEqual(self.example.wait(), 0)


if __name__ == "__main__":
    unittest.main()
