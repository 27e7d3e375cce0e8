"""Every command of the Prometheus and Alertmanager starters, against the real servers."""

import unittest
from datetime import datetime

from project import Project, eventually, fetch, servers


class Monitoring(unittest.TestCase):
    project: Project
    alertmanager: str

    @classmethod
    def setUpClass(cls) -> None:
        cls.alertmanager = (servers() / "alertmanager.url").read_text().strip()
        cls.project = Project("--starter", "prometheus,alertmanager")
        cls.project.change(
            r"http://127\.0\.0\.1:9090",
            (servers() / "prometheus.url").read_text().strip(),
        )
        cls.project.change(r"http://127\.0\.0\.1:9093", cls.alertmanager)
        eventually(lambda: fetch(f"{cls.alertmanager}/api/v2/alerts"))

    @classmethod
    def tearDownClass(cls) -> None:
        cls.project.close()

    def test_a_query_shows_each_kind_of_result(self) -> None:
        rows = self.project.rows("metric", "query", "sum by (job) (up)")
        self.assertCountEqual(rows, [["1", "job=prometheus"], ["0", "job=absent"]])
        self.assertEqual(self.project.rows("metric", "query", "6 * 7"), [["42"]])
        self.assertEqual(
            self.project.rows("metric", "query", 'up{job="absent"}[1m]')[0][0], "0"
        )
        self.assertIn("parse error", self.project.fails("metric", "query", "sum("))

    def test_a_graph_has_a_line_for_each_series(self) -> None:
        graph = self.project.run("metric", "graph", "sum by (job) (up)", "--last", "2m")
        self.assertRegex(graph, "[▁-█]")
        for job in ["prometheus", "absent"]:
            self.assertIn(job, graph)

    def test_only_targets_that_are_down_are_listed(self) -> None:
        ((job, _, error),) = self.project.rows("targets", "down")
        self.assertEqual(job, "absent")
        self.assertIn("connection refused", error)
        self.assertNotIn(
            "127.0.0.1", self.project.run("targets", "down", "--job", "prometheus")
        )

    def test_an_alert_is_silenced_and_the_silence_ended(self) -> None:
        self.assertEqual(
            self.project.rows("alert", "list")[0][:2], ["TargetDown", "active"]
        )

        id = self.project.run(
            "alert", "silence", "TargetDown", "--duration", "90m"
        ).split()[-1]
        silence = fetch(f"{self.alertmanager}/api/v2/silence/{id}")
        length = datetime.fromisoformat(silence["endsAt"]) - datetime.fromisoformat(
            silence["startsAt"]
        )
        self.assertEqual(
            (round(length.total_seconds() / 60), silence["createdBy"]),
            (90, "local:ana"),
        )
        self.assertEqual(
            self.project.rows("alert", "list")[0][:2], ["TargetDown", "silenced"]
        )
        self.assertRegex(
            self.project.run("silence", "list"),
            f"^alertname=TargetDown: active, .* {id}\n",
        )

        self.project.run("silence", "end", id)
        self.assertEqual(
            fetch(f"{self.alertmanager}/api/v2/silence/{id}")["status"]["state"],
            "expired",
        )
        self.assertEqual(self.project.run("silence", "list"), "Nothing is silenced.\n")
