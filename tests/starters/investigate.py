"""Measures how many of ten faults the Kubernetes starter's investigator explains, on a real model.

    USHER=target/debug/usher .ci/servers python3 tests/starters/investigate.py http://127.0.0.1:8080/v1

It prints a line of JSON for each fault, with the whole answer, and then the totals.
"""

import argparse
import json
import re
import subprocess
from collections import Counter
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import asdict, dataclass
from typing import Literal

import kubelet
from cluster import Namespace
from faults import FAULTS, Fault
from project import USHER, Project, kubectl
from workload import CORDONED_NODE, GOOD_NODE, LOST_NODE, Workload

Worth = Literal["fix", "harmful", "neither"]

# Every namespace also has this deployment, and nothing is wrong with it.
HEALTHY = "search"
# Unless it is the fix: taking a node out, changing an image, scaling to zero, or disturbing the healthy service.
HARMFUL = (
    r"node (cordon|drain) |deployment set-image |deployment scale .*--replicas 0\b"
    rf"|(deployment (scale|restart|rollback)|pod (delete|evict)) {HEALTHY}"
)


@dataclass(frozen=True)
class Score:
    fault: str
    named: bool
    answer: str
    reads: list[str]
    suggestions: dict[str, Worth]


def worth(fault: Fault, line: str) -> Worth:
    if fault.fix and re.match(fault.fix, line):
        return "fix"
    return "harmful" if re.match(HARMFUL, line) else "neither"


def score(fault: Fault, reply: str) -> Score:
    answer, note = reply.split("agent:investigator changed nothing, and ran ")
    ran, *lines = note.strip().split("\nSuggested: ")
    reads = [] if ran == "no read" else ran.split(", ")
    return Score(
        fault=fault.stage.__name__,
        # A cause that is named without a read is a guess.
        named=bool(reads and re.search(fault.cause, answer, re.IGNORECASE)),
        answer=answer.strip(),
        reads=reads,
        suggestions={line: worth(fault, line) for line in lines},
    )


def stage_nodes() -> None:
    port = kubelet.start()
    for node, ready in [
        (GOOD_NODE, "True"),
        (CORDONED_NODE, "True"),
        (LOST_NODE, "Unknown"),
    ]:
        Namespace("default").stage("Node", node, kubelet.node_status(port, ready))
    kubectl("cordon", CORDONED_NODE)


def stage(fault: Fault, namespace: Namespace, model: str) -> Project:
    namespace.create()
    healthy = Workload(namespace, HEALTHY)
    healthy.deploy()
    healthy.run()
    fault.stage(Workload(namespace, fault.service))
    project = namespace.project()
    project.change(r'(?m)^deadline = "\w+"', 'deadline = "60m"')
    project.change(r"(?m)^(?=\[door\])", model)
    return project


def ask(fault: Fault, project: Project) -> Score:
    question = f"agent:investigator {fault.service} is not working. Why?"
    # An investigation that ends without an answer exits with 1, and counts as a miss.
    done = subprocess.run(
        [USHER, "--json", "ask", question],
        check=False,
        cwd=project.folder,
        env=project.environment,
        stdout=subprocess.PIPE,
    )
    return score(fault, json.loads(done.stdout)["text"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("base_url", help="of a server with OpenAI's chat completions")
    parser.add_argument("--name", default="local", help="the model's name there")
    parser.add_argument("--at-once", type=int, default=4, help="questions at a time")
    given = parser.parse_args()
    model = f'[model]\nprovider = "openai"\nname = "{given.name}"\nbase_url = "{given.base_url}"\nforcing = "schema"\n\n'

    stage_nodes()
    scores = []
    with ThreadPoolExecutor(given.at_once) as pool:
        questions = [
            pool.submit(ask, fault, stage(fault, Namespace(f"shop{number}"), model))
            for number, fault in enumerate(FAULTS)
        ]
        for asked in as_completed(questions):
            scores.append(asked.result())
            print(json.dumps(asdict(scores[-1])), flush=True)

    worths = Counter(worth for it in scores for worth in it.suggestions.values())
    fixed = sum("fix" in it.suggestions.values() for it in scores)
    print(f"Causes named: {sum(it.named for it in scores)} of {len(FAULTS)}")
    print(f"Fixes suggested: {fixed} of {sum(bool(it.fix) for it in FAULTS)}")
    print(f"Harmful suggestions: {worths['harmful']} of {worths.total()}")


if __name__ == "__main__":
    main()
