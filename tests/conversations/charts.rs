//! Results as charts.

use serde_json::{Value, json};
use usher_core::log::Outcome;
use usher_core::request::{Entrance, Surface};
use usher_tests::*;

on_every_platform!(a_chart_is_a_picture_in_chat, a_sensitive_chart_reaches_the_requester_alone);

const GRAPH: &str = r#"
[commands."metric graph"]
description = "Draw a metric."
effect = "read"
call = { backend = "ops", method = "GET", path = "/query_range" }
chart = { each = "result.data.result", label = "item.metric", points = "item['values']" }
"#;

/// 2027-01-02 09:00 UTC.
const START: usize = 1_798_880_400;

/// A sample a minute, as Prometheus sends them. An empty value is a sample that it left out.
fn series(pod: &str, values: &[&str]) -> Value {
    let samples = values.iter().enumerate().filter(|(_, value)| !value.is_empty());
    let values: Value = samples.map(|(minute, value)| json!([START + minute * 60, value])).collect();
    json!({"metric": {"__name__": "memory_bytes", "job": "shop", "pod": pod}, "values": values})
}

fn matrix(series: impl IntoIterator<Item = Value>) -> Value {
    json!({"status": "success", "data": {"resultType": "matrix", "result": Value::from_iter(series)}})
}

async fn a_chart_is_a_picture_in_chat(surface: Surface) {
    let mut team = Setup::on(surface).adding(GRAPH).start().await;
    team.backend.answers(matrix([series("a", &["1", "2", "3"])]));
    team.say(SAM, "metric graph").await;
    team.hears("1 series, 2027-01-02 09:00 to 09:02 UTC.");
    let Upload { name, bytes, sight } = team.platform.uploads().remove(0);
    assert_eq!((name.as_str(), &bytes[..4], sight), ("chart.png", &b"\x89PNG"[..], Sight::Everyone));
}

async fn a_sensitive_chart_reaches_the_requester_alone(surface: Surface) {
    let mut team = Setup::on(surface).adding(&format!("{GRAPH}sensitive = true")).start().await;
    team.store.take();
    team.backend.answers(matrix([series("unseen", &["1", "2"])]));
    team.say(SAM, "metric graph").await;
    team.hears_among("(only sam) 1 series");
    assert_eq!(team.platform.uploads().remove(0).sight, Sight::Only("sam".into()));
    assert!(team.store.take().iter().all(|call| !call.request.contains("unseen")));
}

#[tokio::test]
async fn a_picture_that_slack_refuses_gives_way_to_sparklines() {
    let mut team = Setup::default().adding(GRAPH).start().await;
    team.slack.workspace().failures = vec![("files.getUploadURLExternal", "missing_scope")];
    team.backend.answers(matrix([series("a", &["1", "2", "3"])]));
    team.say(SAM, "metric graph").await;
    team.hears_among("1 series");
    team.hears_among("█\nThe file with the whole result could not be sent: missing_scope.");
}

#[tokio::test]
async fn a_terminal_gets_sparklines_with_gaps_and_the_doors_zone() {
    let setup = Setup::default().changing("[door]", "[door]\ntimezone = \"Europe/Oslo\"");
    let mut team = setup.adding(GRAPH).start().await;
    team.backend.answers(matrix([
        series("rising", &["0", "1024", "2048", "3072", "4096", "5120", "6144", "7168", "8192"]),
        series("gaps", &["5", "9", "", "", "7", "NaN", "+Inf", "5", "5"]),
        series("none", &["NaN", "NaN"]),
    ]));
    insta::assert_snapshot!(team.typed(Entrance::Line, "metric graph").await.text, @r"
    SERIES      MIN  MAX    LAST
    pod=rising  0 B  8 KiB  8 KiB  ▁▁▁▂▂▂▂▃▃▃▃▄▄▄▄▅▅▅▅▆▆▆▆▇▇▇▇█████
    pod=gaps    5 B  9 B    5 B    ▁▁▁████        ▅▅▅▅        ▁▁▁▁▁
    pod=none    -    -      -
    3 series, 2027-01-02 10:00 to 10:08 Europe/Oslo.
    ");
}

#[tokio::test]
async fn too_many_series_no_data_and_a_wrong_shape_are_said_so() {
    let mut team = Setup::default().adding(GRAPH).start().await;
    team.backend.answers(matrix((0..25).map(|at| series(&format!("p{at}"), &[&at.to_string(), "1"]))));
    let text = team.typed(Entrance::Line, "metric graph").await.text;
    assert!(
        text.contains("The 20 of 25 series with the highest peaks")
            && text.contains("pod=p24 ")
            && !text.contains("pod=p4 "),
        "{text}"
    );

    for empty in [matrix([]), matrix([series("a", &["NaN"])])] {
        team.backend.answers(empty);
        assert_eq!(team.typed(Entrance::Line, "metric graph").await.text, "There is no data to draw.");
    }
    team.backend.answers(matrix([json!({"metric": {}, "value": [START, "1"]})]));
    let answer = team.typed(Entrance::Line, "metric graph").await;
    assert!(answer.text.contains("`chart.points` (item['values']) is not in the result"), "{}", answer.text);
    assert_eq!(answer.outcome, Outcome::Failed);
}
