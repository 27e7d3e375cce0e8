"""Follow docs/deployment.md against moto: `usher deploy`, and then the OpenTofu module.

Each way deploys, changes the configuration, and deploys again. `.ci/run` leaves this out,
because it makes a release build and OpenTofu's AWS provider is over a gigabyte. It needs
`usher`, `sam`, `cargo-lambda` and `tofu` on the PATH, and the packages of requirements.txt.

Usage, from the repository's root: follow_guide.py [ARGUMENT FOR `tofu init`...]
"""

from __future__ import annotations

import io
import json
import logging
import os
import subprocess
import sys
import tempfile
import warnings
import zipfile
from pathlib import Path
from typing import Any
from unittest.mock import patch

import boto3
from create_stack import without_function_url
from moto.cloudformation import parsing
from moto.cloudformation.models import ChangeSet, CloudFormationBackend, Stack
from moto.server import ThreadedMotoServer
from samtranslator.parser.parser import Parser
from samtranslator.translator.translator import Translator
from samtranslator.yaml_helper import yaml_parse

REGION = "eu-west-1"
# CloudFormation's limit on a template that is sent in the request, as the module sends it.
MAX_BODY_BYTES = 51_200
FIRST, SECOND = "FIRST_TOKEN", "SECOND_TOKEN"
# Only the first configuration has it, so the second must take execute's right to call it away.
LAMBDA_BACKEND = '\n[backends.old]\nkind = "lambda"\nfunction = "retired"\n'


def teach_moto() -> None:
    """Have moto expand SAM's resources and publish a change set's outputs, as AWS does."""

    def expanding(name: str) -> None:
        original = getattr(CloudFormationBackend, name)

        def call(*positional: Any, template: str, **named: Any) -> Any:
            if name != "create_change_set" and len(template.encode()) > MAX_BODY_BYTES:
                raise ValueError("CloudFormation would refuse so long a template")
            parsed = yaml_parse(template)
            if "Ingest" in parsed["Resources"]:
                given = dict(named["parameters"])
                plain = Translator({}, Parser()).translate(parsed, given)
                # moto knows only the older of the two policies that keep a table.
                template = without_function_url(plain).replace("ExceptOnCreate", "")
            return original(*positional, template=template, **named)

        patch.object(CloudFormationBackend, name, call).start()

    def apply(change: Any) -> None:
        change.stack.update(change.template, parameters=change.parameters)

    # moto fails at changing most kinds of resource, so those that exist stay as they are.
    def keep(name: str, _resource: Any, resources: Any, **_: Any) -> Any:
        return resources[name]

    # moto would print a list as Python does.
    def as_given(stack: Any) -> list[dict[str, str]]:
        given = stack.parameters.items()
        return [{"ParameterKey": key, "ParameterValue": value} for key, value in given]

    for name in ("create_change_set", "create_stack", "update_stack"):
        expanding(name)
    patch.object(ChangeSet, "apply", apply).start()
    patch.object(Stack, "parameter_list", property(as_given)).start()
    patch.object(parsing, "parse_and_update_resource", keep).start()


def run(*command: str, folder: Path = Path()) -> str:
    """Run one command there, fail if it does, and return what it printed."""
    print("$", *command, flush=True)
    ran = subprocess.run(
        command,
        cwd=folder,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        text=True,
        check=False,
    )
    print(ran.stdout, flush=True)
    ran.check_returncode()
    return ran.stdout


def change(config: Path, secret: str) -> None:
    """Give the backend a secret of this name, which changes the layer and execute's role."""
    os.environ[secret] = "token-of-the-backend"
    original = config.with_suffix(".first").read_text()
    extra = LAMBDA_BACKEND if secret == FIRST else ""
    config.write_text(original.replace("OPS_TOKEN", secret) + extra)


def check(stack: str, secret: str) -> None:
    """Fail unless the stack's parameters, its layer and its secrets all have that name."""
    formation = boto3.client("cloudformation")
    parameters = formation.describe_stacks(StackName=stack)["Stacks"][0]["Parameters"]
    resources = formation.get_template(StackName=stack)["TemplateBody"]["Resources"]
    (layer,) = (it for it in resources.values() if it["Type"].endswith("LayerVersion"))
    content = layer["Properties"]["Content"]
    bundle = boto3.client("s3").get_object(
        Bucket=content["S3Bucket"], Key=content["S3Key"]
    )
    shipped = zipfile.ZipFile(io.BytesIO(bundle["Body"].read())).read("usher.toml")
    boto3.client("ssm").get_parameter(Name=f"/usher/{stack}/{secret}")
    if secret not in json.dumps(parameters) or secret.encode() not in shipped:
        sys.exit(f"the stack {stack} does not have {secret}")
    if ("retired" in json.dumps(parameters)) != (secret == FIRST):
        sys.exit(f"the stack {stack} has the wrong lambda backends: {parameters}")


def with_usher(config: Path) -> None:
    """Create a stack, and update it."""
    for secret in (FIRST, SECOND):
        change(config, secret)
        run("usher", "deploy", "--stack", "direct")
        check("direct", secret)


def with_tofu(config: Path) -> None:
    """Create a stack, update it and destroy it, which must keep its log."""
    folder, module = config.parent, Path("infra/terraform").resolve()
    (folder / "main.tf").write_text(
        f'module "usher" {{\n source = "{module}"\n template = "packaged.yaml"\n'
        ' parameters = jsondecode(file("parameters.json"))\n}\n'
    )
    run("tofu", "init", "-no-color", *sys.argv[1:], folder=folder)
    for secret in (FIRST, SECOND):
        change(config, secret)
        run("sam", "build", "--template", "infra/template.yaml")
        packaged = ("--output-template-file", str(folder / "packaged.yaml"))
        run("sam", "package", "--region", REGION, "--resolve-s3", *packaged)
        parameters = run("usher", "secrets", "--parameters", "--json")
        (folder / "parameters.json").write_text(parameters)
        run("tofu", "apply", "-auto-approve", "-no-color", folder=folder)
        run("usher", "secrets", "--stack", "usher")
        check("usher", secret)
    run("tofu", "destroy", "-auto-approve", "-no-color", folder=folder)
    functions = boto3.client("lambda").list_functions()["Functions"]
    left = [it for it in functions if it["FunctionName"].startswith("usher")]
    if left or "usher-log" not in boto3.client("dynamodb").list_tables()["TableNames"]:
        sys.exit(f"destroy left {len(left)} functions, or took the log with it")


def main() -> None:
    """Start moto, and deploy a new user's configuration both ways."""
    logging.disable(logging.WARNING)
    warnings.filterwarnings("ignore", "Tried to parse")
    teach_moto()
    moto = ThreadedMotoServer(ip_address="127.0.0.1", port=0, verbose=False)
    moto.start()
    with tempfile.TemporaryDirectory() as scratch:
        config = Path(scratch, "usher.toml")
        os.environ.pop("AWS_PROFILE", None)
        os.environ.update(
            # Only under this name does moto find the bucket in a template's address.
            AWS_ENDPOINT_URL=f"http://localhost:{moto.get_host_and_port()[1]}",
            AWS_ACCESS_KEY_ID="ci",
            AWS_SECRET_ACCESS_KEY="ci",
            AWS_REGION=REGION,
            AWS_DEFAULT_REGION=REGION,
            AWS_EC2_METADATA_DISABLED="true",
            SAM_CLI_TELEMETRY="0",
            SLACK_BOT_TOKEN="xoxb-1-token-of-the-bot",
            SLACK_SIGNING_SECRET="0" * 32,
            USHER_CONFIG=str(config),
        )
        run("usher", "init")
        slack = '\n[slack]\nteam = "T0123456"\n'
        config.with_suffix(".first").write_text(config.read_text() + slack)
        with_usher(config)
        with_tofu(config)
    print("Both ways deployed, and took a change.")


if __name__ == "__main__":
    main()
