"""Every command of the AWS starter, against moto, which checks each signature and the starter's IAM policy."""

import logging
import unittest
from typing import Any

import boto3
from moto import settings
from moto.server import ThreadedMotoServer
from project import Project

EVERYTHING = '{"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": "*", "Resource": "*"}]}'


class Aws(unittest.TestCase):
    project: Project
    url: str
    administrator = ("unchecked", "unchecked")

    @classmethod
    def client(cls, service: str) -> Any:
        key, secret = cls.administrator
        return boto3.Session(key, secret, region_name="us-east-1").client(
            service, endpoint_url=cls.url
        )

    @classmethod
    def user(cls, name: str, policy: str) -> tuple[str, str]:
        iam = cls.client("iam")
        iam.create_user(UserName=name)
        iam.put_user_policy(UserName=name, PolicyName=name, PolicyDocument=policy)
        key = iam.create_access_key(UserName=name)["AccessKey"]
        return key["AccessKeyId"], key["SecretAccessKey"]

    @classmethod
    def setUpClass(cls) -> None:
        logging.getLogger("werkzeug").setLevel(logging.ERROR)
        moto = ThreadedMotoServer("127.0.0.1", port=0, verbose=False)
        moto.start()
        cls.addClassCleanup(moto.stop)
        cls.url = f"http://127.0.0.1:{moto.get_host_and_port()[1]}"
        cls.project = Project("--starter", "aws")
        cls.project.change(
            r'\nurl = "https://[a-z]+\.us-east-1\.amazonaws\.com"',
            f'\nurl = "{cls.url}"',
        )
        cls.project.change("your-account-id", "123456789012")
        assert '\nurl = "https' not in (cls.project.folder / "usher.toml").read_text()

        # Moto takes CloudWatch's actions for those of `monitoring`, the name under which they are signed.
        policy = (
            (cls.project.folder / "usher-policy.json")
            .read_text()
            .replace("cloudwatch:", "monitoring:")
        )
        key, secret = cls.user("usher", policy)
        cls.project.environment |= {
            "AWS_ACCESS_KEY_ID": key,
            "AWS_SECRET_ACCESS_KEY": secret,
        }
        cls.administrator = cls.user("administrator", EVERYTHING)
        settings.INITIAL_NO_AUTH_ACTION_COUNT = 0

    @classmethod
    def tearDownClass(cls) -> None:
        cls.project.close()

    def test_a_wrong_signature_is_refused(self) -> None:
        self.addCleanup(self.project.environment.update, dict(self.project.environment))
        self.project.environment["AWS_SECRET_ACCESS_KEY"] = "another"
        for group in ["ecs", "asg", "queue", "alarm"]:
            self.assertIn("signature", self.project.fails(group, "list").lower())

    def test_an_ecs_service_is_shown_scaled_and_redeployed(self) -> None:
        ecs = self.client("ecs")
        ecs.create_cluster(clusterName="default")
        ecs.register_task_definition(
            family="api",
            containerDefinitions=[{"name": "api", "image": "api:1", "memory": 64}],
        )
        ecs.create_service(serviceName="api", taskDefinition="api", desiredCount=2)

        def service() -> Any:
            return ecs.describe_services(services=["api"])["services"][0]

        self.assertEqual(self.project.rows("ecs", "list"), [["api"]])
        self.assertIn(
            "api is ACTIVE: 0 of 2 tasks run", self.project.run("ecs", "show", "api")
        )
        self.assertIn(
            "has no service nope", self.project.refuses("ecs", "show", "nope")
        )
        self.assertEqual(
            self.project.run("ecs", "scale", "api", "--tasks", "5"),
            "api is set to 5 tasks.\n",
        )
        self.assertEqual(service()["desiredCount"], 5)
        # Moto starts no deployment, so this shows only that the call is accepted and keeps the size.
        self.project.run("ecs", "redeploy", "api")
        self.assertEqual(service()["desiredCount"], 5)

    def test_a_group_is_listed_and_scaled(self) -> None:
        scaling = self.client("autoscaling")
        image = self.client("ec2").describe_images()["Images"][0]["ImageId"]
        scaling.create_launch_configuration(
            LaunchConfigurationName="small", ImageId=image, InstanceType="t3.small"
        )
        expected = []
        for name in ["batch", "web"]:
            scaling.create_auto_scaling_group(
                AutoScalingGroupName=name,
                LaunchConfigurationName="small",
                MinSize=1,
                MaxSize=4,
                AvailabilityZones=["us-east-1a"],
            )
            expected.append([name, "1", "1", "1", "4"])
            self.assertEqual(self.project.rows("asg", "list"), expected)
        self.project.run("asg", "scale", "web", "--instances", "3")
        groups = scaling.describe_auto_scaling_groups()["AutoScalingGroups"]
        self.assertEqual([group["DesiredCapacity"] for group in groups], [1, 3])

    def test_a_queue_shows_its_depth(self) -> None:
        sqs = self.client("sqs")
        url = sqs.create_queue(QueueName="invoices")["QueueUrl"]
        for body in "abc":
            sqs.send_message(QueueUrl=url, MessageBody=body)
        sqs.receive_message(QueueUrl=url)
        self.assertEqual(self.project.rows("queue", "list"), [["invoices"]])
        self.assertEqual(
            self.project.run("queue", "depth", "invoices"),
            "invoices: about 2 waiting, 1 in flight, 0 delayed\n",
        )

    def test_alarms_are_listed_by_their_state(self) -> None:
        watch = self.client("cloudwatch")
        self.assertEqual(self.project.rows("alarm", "list"), [])
        metric = {
            "MetricName": "Errors",
            "Namespace": "Shop",
            "Statistic": "Sum",
            "Period": 60,
            "EvaluationPeriods": 1,
        }
        for name, state in [("errors", "ALARM"), ("quiet", "OK")]:
            watch.put_metric_alarm(
                AlarmName=name,
                Threshold=1,
                ComparisonOperator="GreaterThanThreshold",
                **metric,
            )
            watch.set_alarm_state(
                AlarmName=name, StateValue=state, StateReason="Set by a test"
            )
        self.assertEqual(
            [row[::2] for row in self.project.rows("alarm", "list")],
            [["errors", "Set by a test"]],
        )
        self.assertEqual(
            [row[0] for row in self.project.rows("alarm", "list", "--state", "ok")],
            ["quiet"],
        )
