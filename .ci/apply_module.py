"""Apply the OpenTofu module against moto, change the configuration, apply again and destroy.

`.ci/run` leaves this out, because the AWS provider is over a gigabyte. It needs `tofu`
on the PATH, and the packages of requirements.txt.

Usage: apply_module.py TEMPLATE MODULE [ARGUMENT FOR `tofu init`...]
"""

from __future__ import annotations

import json
import logging
import os
import shutil
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import boto3
from create_stack import STACK, expand, upload_bundle, without_function_url
from moto.server import ThreadedMotoServer


def tofu(folder: Path, *arguments: str) -> None:
    """Run one command there, and fail if it does."""
    subprocess.run(["tofu", *arguments], cwd=folder, check=True)


def apply(folder: Path, template: Path, model_secret: str) -> None:
    """Deploy a configuration that needs this secret, and check that the stack has it."""
    parameters = {"ModelSecret": model_secret}
    packaged = without_function_url(expand(template, parameters))
    # moto knows only the older of the two policies that keep a table.
    packaged = packaged.replace("RetainExceptOnCreate", "Retain")
    (folder / "packaged.yaml").write_text(packaged)
    variables = {"name": STACK, "template": "packaged.yaml", "parameters": parameters}
    (folder / "terraform.tfvars.json").write_text(json.dumps(variables))
    tofu(folder, "apply", "-auto-approve", "-no-color")
    # moto leaves a resource alone when only a parameter changes, so the stack is asked.
    stack = boto3.client("cloudformation").describe_stacks(StackName=STACK)["Stacks"][0]
    given = {one["ParameterKey"]: one["ParameterValue"] for one in stack["Parameters"]}
    if given["ModelSecret"] != model_secret:
        sys.exit(f"the stack has {given['ModelSecret']}, not {model_secret}")


def main() -> None:
    """Fail unless the stack is created, updated and removed, and its log is kept."""
    logging.disable(logging.WARNING)
    warnings.filterwarnings("ignore", "Tried to parse")
    moto = ThreadedMotoServer(ip_address="127.0.0.1", port=0, verbose=False)
    moto.start()
    os.environ.pop("AWS_PROFILE", None)
    os.environ.update(
        AWS_ENDPOINT_URL=f"http://127.0.0.1:{moto.get_host_and_port()[1]}",
        AWS_ACCESS_KEY_ID="ci",
        AWS_SECRET_ACCESS_KEY="ci",
        AWS_DEFAULT_REGION="us-east-1",
        AWS_EC2_METADATA_DISABLED="true",
    )
    upload_bundle()
    with tempfile.TemporaryDirectory() as scratch:
        folder, template = Path(scratch), Path(sys.argv[1])
        shutil.copytree(sys.argv[2], folder, dirs_exist_ok=True)
        tofu(folder, "init", "-no-color", *sys.argv[3:])
        apply(folder, template, "ANTHROPIC_API_KEY")
        apply(folder, template, "OPENAI_API_KEY")
        tofu(folder, "destroy", "-auto-approve", "-no-color")
    functions = boto3.client("lambda").list_functions()["Functions"]
    tables = boto3.client("dynamodb").list_tables()["TableNames"]
    print(f"left after destroy: {len(functions)} functions, and the tables {tables}")
    if functions or f"{STACK}-log" not in tables:
        sys.exit(1)


if __name__ == "__main__":
    main()
