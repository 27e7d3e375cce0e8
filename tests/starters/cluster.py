"""A namespace of the real API server, and a project that reaches it with the starter's own account."""

import json
from dataclasses import dataclass
from typing import Any

from project import Project, eventually, kubectl, servers

TOKEN = "go-template={{if .data}}{{.data.token | base64decode}}{{end}}"


@dataclass(frozen=True)
class Namespace:
    name: str

    def create(self) -> None:
        kubectl("create", "namespace", self.name)

    def kubectl(self, *arguments: str, given: str | None = None) -> str:
        return kubectl("--namespace", self.name, *arguments, given=given)

    def get(self, *arguments: str) -> Any:
        return json.loads(self.kubectl("get", *arguments, "--output=json"))

    def add(self, manifest: dict[str, Any]) -> None:
        self.kubectl("create", "--filename=-", given=json.dumps(manifest))

    def set_status(self, kind: str, name: str, status: dict[str, Any]) -> None:
        patch = f"--patch={json.dumps({'status': status})}"
        self.kubectl("patch", kind, name, "--subresource=status", "--type=merge", patch)

    def stage(self, kind: str, name: str, status: dict[str, Any], **spec: Any) -> None:
        """Creates an object in a state that only a kubelet or a controller would give it."""
        metadata = {"name": name, "labels": {"app": name}}
        self.add({"apiVersion": "v1", "kind": kind, "metadata": metadata, "spec": spec})
        self.set_status(kind, name, status)

    def project(self) -> Project:
        kubeconfig = json.loads(kubectl("config", "view", "--raw", "--output=json"))
        kubeconfig["contexts"][0]["context"]["namespace"] = self.name
        path = servers() / f"{self.name}.kubeconfig"
        path.write_text(json.dumps(kubeconfig))
        project = Project("--starter", "kubernetes", "--kubeconfig", str(path))

        # The steps that the manifest itself gives.
        kubectl("apply", "--filename", str(project.folder / "usher-rbac.yaml"))
        token = eventually(
            lambda: kubectl(
                "get", "secret", "usher-token", "--namespace=usher", "--output", TOKEN
            )
        )
        project.change(r"tls\.cert = .*\ntls\.key = .*", 'bearer = "CLUSTER_TOKEN"')
        project.environment["CLUSTER_TOKEN"] = token
        return project
