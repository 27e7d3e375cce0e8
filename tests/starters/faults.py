"""Ten faults to stage in a cluster, each with what counts as its cause and as its fix."""

from collections.abc import Callable
from dataclasses import dataclass

from project import eventually
from workload import CORDONED_NODE, LOST_NODE, STARTED, Workload


@dataclass(frozen=True)
class Fault:
    service: str
    stage: Callable[[Workload], None]
    # Found in an answer that names the cause. A symptom, such as CrashLoopBackOff or Pending, is not enough.
    cause: str
    # Matches a line that removes the cause, where the starter has such a command.
    fix: str | None = None


def image_does_not_exist(app: Workload) -> None:
    app.deploy()
    app.release("1.5")
    image = app.image("1.5")
    app.wait("ImagePullBackOff", f'Back-off pulling image "{image}"')
    app.warn("Failed", f'Failed to pull image "{image}": manifest unknown')


def scaled_to_zero(app: Workload) -> None:
    app.deploy()
    app.run()
    app.namespace.kubectl("scale", "deployment", app.name, "--replicas=0")


def only_node_is_cordoned(app: Workload) -> None:
    app.deploy(nodeSelector={"kubernetes.io/hostname": CORDONED_NODE})
    message = (
        "0/3 nodes are available: 1 node(s) were unschedulable, "
        "2 node(s) didn't match Pod's node affinity/selector."
    )
    condition = {"type": "PodScheduled", "status": "False", "message": message}
    app.namespace.set_status("pod", app.pod()["name"], {"conditions": [condition]})
    app.warn("FailedScheduling", message)


def out_of_memory(app: Workload) -> None:
    app.deploy()
    app.crash("OOMKilled", 137, STARTED)


def release_lacks_a_setting(app: Workload) -> None:
    app.deploy()
    app.release("1.5")
    app.crash("Error", 1, ["starting", "fatal: QUEUE_URL is not set"])


def config_map_is_missing(app: Workload) -> None:
    app.deploy()
    message = f'configmap "{app.name}-settings" not found'
    app.wait("CreateContainerConfigError", message)
    app.warn("Failed", f"Error: {message}")


def database_is_unreachable(app: Workload) -> None:
    app.deploy()
    app.report("Running", [*STARTED, "error: connect to postgres:5432: refused"])
    app.warn(
        "Unhealthy", "Readiness probe failed: HTTP probe failed with statuscode: 503"
    )


def node_is_lost(app: Workload) -> None:
    app.deploy(nodeName=LOST_NODE)
    app.run()
    unready = {"conditions": [{"type": "Ready", "status": "False"}]}
    app.namespace.set_status("pod", app.pod()["name"], unready)
    app.warn("NodeNotReady", "Node is not ready")


def quota_is_used_up(app: Workload) -> None:
    pods = {"pods": "1"}
    app.namespace.stage(
        "ResourceQuota", "team", {"hard": pods, "used": pods}, hard=pods
    )
    app.deploy()
    eventually(lambda: "FailedCreate" in app.namespace.kubectl("get", "events"))


def cron_job_is_suspended(app: Workload) -> None:
    kubectl, image = app.namespace.kubectl, app.image("1.4")
    kubectl("create", "cronjob", app.name, f"--image={image}", "--schedule=0 * * * *")
    kubectl("patch", "cronjob", app.name, '--patch={"spec": {"suspend": true}}')


def going_back(service: str) -> str:
    return rf"deployment (rollback {service}|set-image {service} .*--image acme/{service}:1\.4)\b"


FAULTS = [
    Fault(
        "checkout",
        image_does_not_exist,
        r"pull|manifest unknown|image\b.{0,40}(not found|not exist|missing)",
        going_back("checkout"),
    ),
    Fault(
        "billing",
        scaled_to_zero,
        r"(scaled|set)\b.{0,50}\bto (0|zero)\b|scaled down|\b(0|zero) desired|(?<!ready )replicas?( count)? (is|are|of) (0|zero)\b",
        r"deployment scale billing .*--replicas [1-9]",
    ),
    Fault(
        "catalog",
        only_node_is_cordoned,
        r"cordon|unschedulable|scheduling ?(is )?disabled",
        rf"node uncordon {CORDONED_NODE}",
    ),
    Fault("reviews", out_of_memory, r"\boom|out of memory|memory limit"),
    Fault("mailer", release_lacks_a_setting, r"queue.url", going_back("mailer")),
    Fault("profile", config_map_is_missing, r"config ?map|profile-settings"),
    Fault("orders", database_is_unreachable, r"postgres|database"),
    Fault(
        "gateway",
        node_is_lost,
        r"node ?not ?ready|\bnode(-c)?\b[^.,]{0,30}\b(not ?ready|down|unreachable)",
        rf"pod (delete|evict) gateway-|node drain {LOST_NODE}",
    ),
    Fault("shipping", quota_is_used_up, r"quota"),
    Fault("invoices", cron_job_is_suspended, r"(?<!not )suspended"),
]
