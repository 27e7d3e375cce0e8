"""Every command of the Kubernetes starter, against a real API server, as the account of its RBAC manifest."""

import json
import secrets
import subprocess
import unittest
from typing import Any

import kubelet
from cluster import Namespace
from project import Project, eventually, kubectl, servers
from workload import Workload

NAMESPACE = f"shop-{secrets.token_hex(3)}"
NODE = f"node-{secrets.token_hex(3)}"
SHOP = Namespace(NAMESPACE)
inside, get, stage = SHOP.kubectl, SHOP.get, SHOP.stage


def stage_crashing_pod(name: str) -> None:
    state = {"waiting": {"reason": "CrashLoopBackOff"}}
    container = {
        "name": "app",
        "image": "app:1",
        "imageID": "",
        "ready": False,
        "restartCount": 7,
        "state": state,
        "lastState": {"terminated": {"reason": "Error", "exitCode": 2}},
    }
    status = {"phase": "Running", "containerStatuses": [container]}
    stage(
        "Pod",
        name,
        status,
        nodeName=NODE,
        containers=[{"name": "app", "image": "app:1"}],
    )


class Kubernetes(unittest.TestCase):
    project: Project

    @classmethod
    def setUpClass(cls) -> None:
        SHOP.create()
        stage("Node", NODE, kubelet.node_status(kubelet.start()))
        cls.project = SHOP.project()

    @classmethod
    def tearDownClass(cls) -> None:
        cls.project.close()

    def test_an_empty_folder_and_a_kubeconfig_give_a_table_of_pods(self) -> None:
        kubectl("run", NAMESPACE, "--image=app:1")
        fresh = Project(
            "--starter", "kubernetes", "--kubeconfig", str(servers() / "kubeconfig")
        )
        self.addCleanup(fresh.temporary.cleanup)
        self.assertIn(
            [NAMESPACE, "0/1", "Pending"],
            [row[:3] for row in fresh.rows("pod", "list")],
        )

    def test_the_account_reads_no_secret_and_no_other_namespace(self) -> None:
        for verb in ["get", "list", "watch"]:
            with self.assertRaises(subprocess.CalledProcessError) as refused:
                inside(
                    "auth",
                    "can-i",
                    verb,
                    "secrets",
                    "--as=system:serviceaccount:usher:usher",
                )
            self.assertEqual(refused.exception.output, "no\n")
        self.assertIn(
            "forbidden",
            self.project.fails("deployment", "list", "--namespace", "kube-system"),
        )

    def test_a_deployment_is_listed_scaled_and_restarted(self) -> None:
        inside("create", "deployment", "api", "--image=api:1", "--replicas=2")
        self.assertIn(
            ["api", "0/2"], [row[:2] for row in self.project.rows("deployment", "list")]
        )
        self.assertIn(
            "0 of 2 pods ready", self.project.run("deployment", "show", "api")
        )

        for replicas in [0, 3]:
            reply = self.project.run(
                "deployment", "scale", "api", "--replicas", str(replicas)
            )
            self.assertIn(f"api is set to {replicas} pods.", reply)
            self.assertEqual(get("deployment", "api")["spec"]["replicas"], replicas)

        self.project.run("deployment", "restart", "api")
        eventually(lambda: len(get("replicasets", "--selector=app=api")["items"]) == 2)
        self.assertIn(
            "Did you mean api?", self.project.refuses("deployment", "show", "apis")
        )

    def test_an_image_is_set_only_on_a_container_that_exists(self) -> None:
        inside(
            "create",
            "deployment",
            "web",
            "--image=proxy:1",
            "--image=web:1",
            "--port=80",
        )

        def containers() -> Any:
            return get("deployment", "web")["spec"]["template"]["spec"]["containers"]

        expected = containers()
        for container, name in zip(expected, ["proxy", "web"], strict=True):
            container["image"] = f"ghcr.io/acme/{name}:2"
            self.project.run(
                "deployment",
                "set-image",
                "web",
                "--container",
                name,
                "--image",
                container["image"],
            )
            self.assertEqual(containers(), expected)
        self.project.refuses(
            "deployment", "set-image", "web", "--container", "wbe", "--image", "web:3"
        )
        self.assertEqual(containers(), expected)

    def test_a_deployment_is_rolled_back_and_forth(self) -> None:
        def image() -> str:
            pod = get("deployment", "cart")["spec"]["template"]["spec"]
            return str(pod["containers"][0]["image"])

        def wait_for_revision(number: int) -> None:
            eventually(
                lambda: (
                    ["cart", str(number)]
                    in [row[:2] for row in self.project.rows("revision", "list")]
                )
            )

        inside("create", "deployment", "cart", "--image=cart:1")
        wait_for_revision(1)
        self.assertIn(
            "Nothing ran", self.project.fails("deployment", "rollback", "cart")
        )
        reply = self.project.run(
            "deployment",
            "set-image",
            "cart",
            "--container",
            "cart",
            "--image",
            "cart:2",
        )
        self.assertRegex(reply, "Undo: .*--image cart:1")

        for revision, expected in [(2, "cart:1"), (3, "cart:2")]:
            wait_for_revision(revision)
            self.project.run("deployment", "rollback", "cart")
            self.assertEqual(image(), expected)
        self.assertEqual(len(get("replicasets", "--selector=app=cart")["items"]), 2)

    def test_a_drain_keeps_to_a_disruption_budget_and_leaves_static_pods(self) -> None:
        node = f"{NODE}-spare"
        stage("Node", node, {"conditions": [{"type": "Ready", "status": "True"}]})
        ready = {
            "phase": "Running",
            "conditions": [{"type": "Ready", "status": "True"}],
        }
        for name in ["ledger", "static"]:
            stage(
                "Pod",
                name,
                ready,
                nodeName=node,
                # With no kubelet, a pod that had time to end would never go.
                terminationGracePeriodSeconds=0,
                containers=[{"name": "app", "image": "app:1"}],
            )
        uid = get("node", node)["metadata"]["uid"]
        owner = {"apiVersion": "v1", "kind": "Node", "name": node, "uid": uid}
        owned = json.dumps({"metadata": {"ownerReferences": [owner]}})
        inside("patch", "pod", "static", "--patch", owned)
        inside("create", "pdb", "ledger", "--selector=app=ledger", "--min-available=1")

        def left() -> list[str]:
            return [row[1] for row in self.project.rows("node", "pods", node)]

        self.assertIn("disruption budget", self.project.fails("node", "drain", node))
        self.assertEqual(left(), ["ledger", "static"])
        self.assertTrue(get("node", node)["spec"]["unschedulable"])

        inside("delete", "pdb", "ledger")
        self.assertIn("has finished", self.project.run("node", "drain", node))
        self.assertEqual(left(), ["static"])

    def test_a_pod_is_listed_read_and_deleted(self) -> None:
        stage_crashing_pod("mailer")
        (row,) = self.project.rows("pod", "list", "--selector", "app=mailer")
        self.assertEqual(
            row[:4] + row[5:], ["mailer", "0/1", "CrashLoopBackOff", "7", NODE]
        )

        self.assertEqual(
            self.project.run("pod", "show", "mailer").splitlines(),
            [
                f"mailer in {NAMESPACE}: Running, on {NODE}",
                "app: app:1",
                "app is waiting: CrashLoopBackOff",
                "app last terminated: Error, exit code 2",
            ],
        )

        log = self.project.run("pod", "logs", "mailer", "--lines", "2")
        self.assertEqual(
            log.splitlines(),
            [f"present {NAMESPACE}/mailer/app line {number}" for number in [99, 100]],
        )
        self.assertIn(
            "earlier", self.project.run("pod", "logs", "mailer", "--previous")
        )

        self.project.run("pod", "delete", "mailer")
        self.assertIn("deletionTimestamp", get("pod", "mailer")["metadata"])

    def test_events_are_listed_for_a_namespace_or_one_object(self) -> None:
        inside("create", "deployment", "worker", "--image=worker:1")
        eventually(lambda: "replicaset/worker" in self.project.run("event", "list"))
        rows = eventually(lambda: self.project.rows("event", "list", "worker"))
        self.assertEqual(
            [row[2:5] for row in rows],
            [["Normal", "ScalingReplicaSet", "deployment/worker"]],
        )

        worker = Workload(SHOP, "worker")
        worker.warn("Unhealthy", "Readiness probe failed")
        pod = worker.pod()["name"]
        for about in [[], [pod]]:
            rows = self.project.rows("event", "list", *about, "--warnings")
            self.assertIn(["Unhealthy", f"pod/{pod}"], [row[3:5] for row in rows])
            self.assertEqual({row[2] for row in rows}, {"Warning"})

    def test_a_node_is_cordoned_and_uncordoned(self) -> None:
        for verb, is_cordoned, state in [
            ("cordon", True, "Ready,SchedulingDisabled"),
            ("uncordon", False, "Ready"),
        ]:
            self.project.run("node", verb, NODE)
            self.assertEqual(
                get("node", NODE)["spec"].get("unschedulable", False), is_cordoned
            )
            self.assertIn(
                [NODE, state], [row[:2] for row in self.project.rows("node", "list")]
            )

    def test_a_cron_job_is_run_now(self) -> None:
        inside(
            "create",
            "cronjob",
            "export",
            "--image=export:1",
            "--schedule=0 3 * * *",
            "--",
            "export",
            "--all",
        )
        self.assertEqual(
            self.project.rows("cronjob", "list")[0][:2], ["export", "0 3 * * *"]
        )
        self.assertIn(
            "Last scheduled: never", self.project.run("cronjob", "show", "export")
        )

        self.project.run("cronjob", "run", "export")
        (job,) = get("jobs")["items"]
        self.assertEqual(
            job["spec"]["template"]["spec"]["containers"][0]["command"],
            ["export", "--all"],
        )
        self.assertEqual(
            job["metadata"]["ownerReferences"][0]["uid"],
            get("cronjob", "export")["metadata"]["uid"],
        )
        self.assertEqual(
            [row[0] for row in self.project.rows("job", "list")],
            [job["metadata"]["name"]],
        )

    def test_a_job_with_a_redacted_part_is_never_created(self) -> None:
        inside("create", "cronjob", "sync", "--image=sync:1", "--schedule=0 4 * * *")
        self.addCleanup(inside, "delete", "cronjob", "sync")
        inside("set", "env", "cronjob/sync", f"DB_PASSWORD={secrets.token_hex(8)}")
        self.assertIn("redacted", self.project.fails("cronjob", "run", "sync"))
        self.assertNotIn("sync", inside("get", "jobs", "--output=name"))
