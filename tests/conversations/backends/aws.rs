//! AWS's own APIs as backends.

use axum::http::StatusCode;
use serde_json::json;
use usher_core::request::Entrance;
use usher_tests::*;

const COMMANDS: &str = r#"
[backends.ecs]
kind = "http"
url = "{backend}"
auth = { kind = "aws", service = "ecs", region = "us-east-2" }

[backends.scaling]
kind = "http"
url = "{backend}"
auth = { kind = "aws", service = "autoscaling" }

[commands.clusters]
description = "List clusters."
effect = "read"
call = { backend = "ecs", method = "POST", path = "/", headers = { X-Amz-Target = "AmazonEC2ContainerServiceV20141113.ListClusters" } }

[commands.groups]
description = "Show groups."
effect = "read"
call.backend = "scaling"
call.method = "POST"
call.path = "/"
call.body = { Action = "DescribeAutoScalingGroups", Version = "2011-01-01", AutoScalingGroupNames = ["{{ name }}"] }
params.name = { type = "string", positional = true }
"#;

#[tokio::test]
async fn the_json_protocol_is_signed_with_its_target_and_media_type() {
    let mut team = Setup::default().adding(COMMANDS).start().await;
    team.backend.fails(400, json!({"__type": "AccessDeniedException", "Message": "not allowed"}));
    assert_eq!(team.typed(Entrance::Line, "clusters").await.text, "clusters failed: not allowed (HTTP 400)");
    let call = team.backend.take().remove(0);
    assert_eq!((call.header("content-type"), call.body.as_str()), ("application/x-amz-json-1.1", "{}"));
    let signature = call.header("authorization");
    assert!(
        signature.contains("/us-east-2/ecs/aws4_request") && signature.contains("x-amz-target"),
        "{signature}"
    );
}

#[tokio::test]
async fn the_query_protocol_sends_a_form_and_reads_xml() {
    let mut team = Setup::default().adding(COMMANDS).start().await;
    let xml = [("content-type", "text/xml")];
    team.backend
        .responds((
            xml,
            "<DResponse><DResult><Groups><member><Size>2</Size></member></Groups></DResult></DResponse>",
        ))
        .responds((
            StatusCode::BAD_REQUEST,
            xml,
            "<ErrorResponse><Error><Code>X</Code><Message>no group</Message></Error></ErrorResponse>",
        ));
    assert_eq!(
        team.typed(Entrance::Line, "groups 'a&b'").await.result,
        Some(json!({"Groups": [{"Size": "2"}]}))
    );
    assert_eq!(team.typed(Entrance::Line, "groups c").await.text, "groups failed: no group (HTTP 400)");
    let call = team.backend.take().remove(0);
    assert_eq!(
        call.body,
        "Action=DescribeAutoScalingGroups&Version=2011-01-01&AutoScalingGroupNames.member.1=a%26b"
    );
    assert!(call.header("authorization").contains("/eu-west-1/autoscaling/"));
}
