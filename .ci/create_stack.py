"""Expand the SAM template as CloudFormation would, and create the result in moto.

Usage: create_stack.py TEMPLATE
"""

from __future__ import annotations

import io
import json
import logging
import sys
import warnings
import zipfile
from pathlib import Path
from typing import Any

import boto3
from moto import mock_aws
from samtranslator.parser.parser import Parser
from samtranslator.translator.translator import Translator
from samtranslator.yaml_helper import yaml_parse

STACK = "door"
BUCKET = "bundles"
PARAMETER_SETS: tuple[dict[str, str], ...] = (
    {},
    {
        "ModelSecret": "MODEL_KEY",
        "ClientSecrets": "CI_TOKEN",
        "BackendSecrets": "OPS_TOKEN,HOOK_SECRET",
        "BackendFunctions": "deployer",
        "AlarmTrigger": "alarms",
        "BackendFunctionArns": "arn:aws:lambda:us-east-1:210987654321:function:pager",
        "Bedrock": "true",
        "AwsActions": "ecs:DescribeServices,ecs:UpdateService",
        "AlarmEmail": "oncall@example.org",
    },
)


def expand(path: Path, parameters: dict[str, str]) -> dict[str, Any]:
    """Return plain CloudFormation, with the code where `sam deploy` would have put it."""
    template = yaml_parse(path.read_text())
    for resource in template["Resources"].values():
        for key in {"CodeUri", "ContentUri"} & set(resource.get("Properties", {})):
            resource["Properties"][key] = f"s3://{BUCKET}/bundle.zip"
    translator = Translator({}, Parser())
    return dict(translator.translate(template, dict(parameters)))


def without_function_url(template: dict[str, Any]) -> str:
    """Return the template as JSON, with a fixed address for the Function URL, which moto lacks."""
    del template["Resources"]["Url"]
    address = "https://door.example.org/"
    body = json.dumps(template).replace("${Url.FunctionUrl}", address)
    return body.replace(
        json.dumps({"Fn::GetAtt": ["Url", "FunctionUrl"]}), json.dumps(address)
    )


def upload_bundle() -> None:
    """Put a bundle with an empty `bootstrap` where the expanded template looks for one."""
    bundle = io.BytesIO()
    with zipfile.ZipFile(bundle, "w") as archive:
        archive.writestr("bootstrap", "")
    s3 = boto3.client("s3")
    s3.create_bucket(Bucket=BUCKET)
    s3.put_object(Bucket=BUCKET, Key="bundle.zip", Body=bundle.getvalue())


def create(template: dict[str, Any], parameters: dict[str, str]) -> dict[str, int]:
    """Create the stack, and count what then exists."""
    upload_bundle()
    boto3.client("cloudformation").create_stack(
        StackName=STACK,
        TemplateBody=without_function_url(template),
        Capabilities=["CAPABILITY_IAM"],
        Parameters=[
            {"ParameterKey": k, "ParameterValue": v} for k, v in parameters.items()
        ],
    )
    functions = boto3.client("lambda")
    return {
        "functions": len(functions.list_functions()["Functions"]),
        "event sources": len(
            functions.list_event_source_mappings()["EventSourceMappings"]
        ),
        "roles": len(boto3.client("iam").list_roles()["Roles"]),
        "queues": len(boto3.client("sqs").list_queues()["QueueUrls"]),
        "tables": len(boto3.client("dynamodb").list_tables()["TableNames"]),
        "rules": len(boto3.client("events").list_rules()["Rules"]),
    }


def main() -> None:
    """Fail unless the stack comes up whole, with its defaults and with every option on."""
    # moto skips alarms and a few other types, and says so for each one.
    logging.disable(logging.WARNING)
    warnings.filterwarnings("ignore", "Tried to parse")
    expected = {
        "functions": 5,
        "event sources": 4,
        "roles": 5,
        "queues": 4,
        "tables": 2,
    }
    for parameters in PARAMETER_SETS:
        expected["rules"] = 3 if "AlarmTrigger" in parameters else 2
        with mock_aws():
            created = create(expand(Path(sys.argv[1]), parameters), parameters)
        if created != expected:
            sys.exit(f"expected {expected}, and moto created {created}")
        print(f"created in moto with {len(parameters)} parameters set: {created}")


if __name__ == "__main__":
    main()
