//! Results as tables, with and without a `table` key.

use serde_json::{Value, json};
use usher_core::log::Outcome;
use usher_core::request::{Entrance, Surface};
use usher_tests::*;

on_every_platform!(
    a_table_is_aligned_whatever_its_cells_hold,
    a_long_table_comes_whole_as_csv,
    a_sensitive_table_and_its_file_reach_the_requester_alone,
);

const PODS: &str = r#"
[commands."pod list"]
description = "List the pods."
effect = "read"
call = { backend = "ops", method = "GET", path = "/pods" }
table = { rows = "result.items", columns = { NAME = "row.name", READY = "row.status.ready", TAGS = "row.tags" } }
"#;

fn pods(count: usize) -> Value {
    let pod = |at| json!({"name": format!("pod-{at}"), "status": {"ready": at}, "tags": "=1+1", "left_out": "unseen"});
    json!({"items": (0..count).map(pod).collect::<Value>()})
}

async fn a_table_is_aligned_whatever_its_cells_hold(surface: Surface) {
    let mut team = Setup::on(surface).adding(PODS).start().await;
    let result = json!({"items": [
        {"name": "東京-api", "status": {"ready": 2}, "tags": ["a", "b"]},
        {"name": "`web`\n<!here>", "tags": {"tier": 1}},
        {"name": "🚀", "status": {"ready": false}},
    ]});
    let expected = "\
NAME           READY  TAGS
東京-api       2      a, b
`web` <!here>         tier=1
🚀             false";
    team.backend.answers(result.clone()).answers(result);
    team.say(SAM, "pod list").await;
    let shown = team.hears(expected).native.to_string();
    assert!(
        ["rich_text_preformatted", r#""content":"```"#, "TableCell"].iter().any(|form| shown.contains(form)),
        "no fixed width: {shown}"
    );
    assert_eq!(team.typed(Entrance::Line, "pod list").await.text, expected);
    assert_eq!(team.platform.uploads(), []);
}

async fn a_long_table_comes_whole_as_csv(surface: Surface) {
    let mut team = Setup::on(surface).adding(PODS).start().await;
    team.backend.answers(pods(500)).answers(pods(500));
    team.say(SAM, "pod list").await;
    team.hears_among("pod-28  28     =1+1\nShortened to 29 of 500 rows; the file has more.");
    let (name, csv) = (team.platform.uploads().remove(0).name, team.platform.files().remove(0));
    assert_eq!((name.as_str(), csv.lines().count()), ("result.csv", 501));
    assert!(csv.starts_with("NAME,READY,TAGS\npod-0,0,'=1+1\n") && !csv.contains("unseen"), "{csv}");
    assert_eq!(team.typed(Entrance::Line, "pod list").await.text.lines().count(), 501);

    team.backend.answers(json!({"items": [{"name": "a", "tags": "x".repeat(5_000)}]}));
    team.say(SAM, "pod list").await;
    team.hears_among("x…\nShortened to fit the window; the file has more.");
    assert!(team.platform.files()[1].contains(&"x".repeat(5_000)));
}

async fn a_sensitive_table_and_its_file_reach_the_requester_alone(surface: Surface) {
    let mut team = Setup::on(surface).adding(&format!("{PODS}sensitive = true")).start().await;
    team.store.take();
    team.backend.answers(pods(50));
    team.say(SAM, "pod list").await;
    team.hears_among("(only sam) NAME");
    assert_eq!(team.platform.uploads().remove(0).sight, Sight::Only("sam".into()));
    assert!(team.store.take().iter().all(|call| !call.request.contains("pod-4")));
}

#[tokio::test]
async fn a_result_that_does_not_fit_its_table_is_not_shown() {
    let mut team = Setup::default().adding(PODS).start().await;
    for (result, expected) in [
        (json!({"pods": [{"name": "unseen"}]}), "`table.rows` (result.items) is not in the result"),
        (json!({"items": "unseen"}), "`table.rows` (result.items) is not a list"),
    ] {
        team.backend.answers(result);
        let answer = team.typed(Entrance::Line, "pod list").await;
        assert!(answer.text.contains(expected) && !answer.text.contains("unseen"), "{}", answer.text);
        assert_eq!(answer.outcome, Outcome::Failed);
    }
    for items in [json!([]), Value::Null] {
        team.backend.answers(json!({"items": items}));
        assert_eq!(team.typed(Entrance::Line, "pod list").await.text, "There are none.");
    }
}

#[tokio::test]
async fn a_reply_heads_its_table_and_one_bad_cell_hides_no_row() {
    let pods =
        format!("{}reply = \"Pods of {{{{ result.of }}}}:\"", PODS.replace("row.tags", "row.tags | length"));
    let mut team = Setup::default().adding(&pods).start().await;
    team.backend
        .answers(json!({"of": "shop", "items": [{"name": "a", "tags": [1]}, {"name": "b", "tags": 7}]}));
    insta::assert_snapshot!(team.typed(Entrance::Line, "pod list").await.text, @r"
    Pods of shop:
    NAME  READY  TAGS
    a            1
    b            ?
    A cell with ? could not be worked out. The first, in TAGS: cannot calculate length of value of type number.
    ");
}

#[test]
fn a_mistake_in_a_table_is_named_by_the_check() {
    let file = Setup::default().adding(&PODS.replace("row.tags", "item.tags")).file;
    let file = ["{model}", "{backend}", "{slack}", "{discord}"]
        .iter()
        .fold(file, |file, name| file.replace(name, "http://127.0.0.1"));
    let problems = usher_core::config::Config::check(&file).err().unwrap();
    assert!(problems[0].to_string().contains("names `item.tags`"), "{}", problems[0]);
}

async fn laid_out(result: Value) -> String {
    let mut team = Team::new().await;
    team.backend.answers(result);
    team.typed(Entrance::Line, "service list").await.text
}

#[tokio::test]
async fn a_kubernetes_list_shows_names_and_states() {
    let deployment = |name: &str, ready: u8| {
        json!({
            "metadata": {
                "name": name, "namespace": "shop", "uid": format!("uid-{name}"), "resourceVersion": format!("4{ready}"), "generation": 1,
                "creationTimestamp": format!("2027-01-0{ready}T09:00:00Z"), "managedFields": [{"manager": "kubectl", "fieldsV1": {"f:spec": {}}}],
            },
            "spec": {"replicas": 3, "selector": {"matchLabels": {"app": name}}, "strategy": {"type": "RollingUpdate"}, "revisionHistoryLimit": 10},
            "status": {"observedGeneration": 1, "replicas": 3, "readyReplicas": ready, "conditions": [{"type": "Available"}]},
        })
    };
    let list = json!({"kind": "DeploymentList", "apiVersion": "apps/v1", "metadata": {"resourceVersion": "9"}, "items": [deployment("api", 3), deployment("web", 1)]});
    insta::assert_snapshot!(laid_out(list).await, @r"
    name  namespace  readyReplicas  replicas  type           creationTimestamp
    api   shop       3              3         RollingUpdate  2027-01-03T09:00:00Z
    web   shop       1              3         RollingUpdate  2027-01-01T09:00:00Z
    The items have more fields than these.
    ");
}

#[tokio::test]
async fn an_aws_list_shows_what_its_groups_hold() {
    let instance = |id: &str, state: &str| {
        json!({
            "AmiLaunchIndex": 0, "ImageId": "ami-1", "InstanceId": id, "InstanceType": "m7g.large", "LaunchTime": format!("2027-01-02T09:0{}:00Z", state.len()),
            "State": {"Code": state.len(), "Name": state}, "PrivateIpAddress": format!("10.0.0.{}", &id[2..]), "EbsOptimized": false, "Hypervisor": "xen",
        })
    };
    let reservation =
        |instances: Value| json!({"ReservationId": "r-1", "OwnerId": "1", "Instances": instances});
    let reservations = [
        json!([instance("i-1", "running"), instance("i-2", "stopped")]),
        json!([instance("i-3", "shutting")]),
    ];
    let list =
        json!({"Reservations": reservations.map(reservation), "ResponseMetadata": {"HTTPStatusCode": 200}});
    insta::assert_snapshot!(laid_out(list).await, @r"
    InstanceId  State.Name  InstanceType  LaunchTime            PrivateIpAddress  Code
    i-1         running     m7g.large     2027-01-02T09:07:00Z  10.0.0.1          7
    i-2         stopped     m7g.large     2027-01-02T09:07:00Z  10.0.0.2          7
    i-3         shutting    m7g.large     2027-01-02T09:08:00Z  10.0.0.3          8
    The items have more fields than these.
    ");
}

#[tokio::test]
async fn a_github_list_keeps_its_count_and_leaves_out_its_addresses() {
    let issue = |number: u8, title: &str| {
        json!({
            "url": format!("https://api.example.org/issues/{number}"), "id": 9_000 + u32::from(number), "node_id": format!("I_{number}"), "number": number,
            "title": title, "user": {"login": format!("user{number}"), "id": number}, "labels": [{"name": "bug"}], "state": "open", "comments": number / 2,
            "created_at": format!("2027-01-0{number}T09:00:00Z"), "body": title.repeat(20),
        })
    };
    let list = json!({"total_count": 41, "items": [issue(4, "Checkout is slow"), issue(7, "Login loops")]});
    insta::assert_snapshot!(laid_out(list).await, @r"
    total_count: 41
    title             number  state  created_at            comments  user.login
    Checkout is slow  4       open   2027-01-04T09:00:00Z  2         user4
    Login loops       7       open   2027-01-07T09:00:00Z  3         user7
    The items have more fields than these.
    ");
}

#[tokio::test]
async fn a_thing_that_has_a_list_loses_none_of_its_fields() {
    let thing = json!({"kind": "Endpoints", "metadata": {"name": "api"}, "subsets": [{"port": 80}]});
    assert_eq!(laid_out(thing).await, "kind: Endpoints\nmetadata:\n  name: api\nsubsets:\n  port\n  80");
}
