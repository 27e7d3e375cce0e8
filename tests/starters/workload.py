"""A deployment of one pod, with what a scheduler and a kubelet would report about it."""

import secrets
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import kubelet
from cluster import Namespace
from project import eventually

GOOD_NODE, CORDONED_NODE, LOST_NODE = "node-a", "node-b", "node-c"
STARTED = ["starting", "listening on :8080"]


@dataclass(frozen=True)
class Workload:
    namespace: Namespace
    name: str

    def image(self, tag: str) -> str:
        return f"acme/{self.name}:{tag}"

    def deploy(self, **placement: Any) -> None:
        labels = {"app": self.name}
        container = {
            "name": "app",
            "image": self.image("1.4"),
            "resources": {"limits": {"memory": "256Mi"}},
        }
        pod = {
            "containers": [container],
            # With no kubelet, a pod that had time to end would never go.
            "terminationGracePeriodSeconds": 0,
            **(placement or {"nodeName": GOOD_NODE}),
        }
        self.namespace.add(
            {
                "apiVersion": "apps/v1",
                "kind": "Deployment",
                "metadata": {"name": self.name},
                "spec": {
                    "selector": {"matchLabels": labels},
                    "strategy": {"type": "Recreate"},
                    "template": {"metadata": {"labels": labels}, "spec": pod},
                },
            }
        )

    def release(self, tag: str) -> None:
        old = self.pod()["name"]
        self.namespace.kubectl(
            "set", "image", f"deployment/{self.name}", f"app={self.image(tag)}"
        )
        eventually(lambda: self.pod()["name"] != old)

    def pod(self) -> Any:
        """The metadata of its pod, once there is one."""
        selector = f"--selector=app={self.name}"
        pods = eventually(lambda: self.namespace.get("pods", selector)["items"])
        return pods[0]["metadata"]

    def report(
        self, phase: str, log: list[str], ready: bool = False, **container: Any
    ) -> None:
        pod = self.pod()["name"]
        kubelet.LOGS[f"{self.namespace.name}/{pod}/app"] = log
        running = {"state": {"running": {}}, "ready": ready, "restartCount": 0}
        status = {
            "phase": phase,
            "conditions": [{"type": "Ready", "status": str(ready)}],
            "containerStatuses": [{"name": "app", **running, **container}],
        }
        self.namespace.set_status("pod", pod, status)

    def run(self) -> None:
        self.report("Running", STARTED, ready=True)

    def wait(self, reason: str, message: str) -> None:
        state = {"waiting": {"reason": reason, "message": message}}
        self.report("Pending", [], state=state)

    def crash(self, reason: str, exit_code: int, log: list[str]) -> None:
        self.report(
            "Running",
            log,
            restartCount=6,
            state={"waiting": {"reason": "CrashLoopBackOff"}},
            lastState={"terminated": {"reason": reason, "exitCode": exit_code}},
        )
        self.warn("BackOff", "Back-off restarting failed container app")

    def warn(self, reason: str, message: str) -> None:
        pod = self.pod()
        about = {key: pod[key] for key in ["name", "namespace", "uid"]}
        self.namespace.add(
            {
                "apiVersion": "v1",
                "kind": "Event",
                "metadata": {"name": f"{pod['name']}.{secrets.token_hex(4)}"},
                "involvedObject": {"kind": "Pod", **about},
                "type": "Warning",
                "reason": reason,
                "message": message,
                "lastTimestamp": f"{datetime.now(UTC):%FT%TZ}",
            }
        )
