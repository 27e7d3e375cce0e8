//! From an alert to its acknowledgement and its thread, and a storm, through a real `usher dev`.

use std::time::{Duration, Instant};

use axum::body::Body;
use axum::http::Request;
use serde_json::{Value, json};
use usher_core::common::limits::ALERT_THREADS_PER_MINUTE;

use crate::inputs::USUAL_COMMANDS;
use crate::measure::{Samples, figure, heading, row};
use crate::outside::{Outside, RESULT};
use crate::project::Project;

/// Each has a channel of its own, so that no alert is summarised.
const CHANNELS: usize = 20;
const STORM: usize = 1_000;
const GROUP_SIZES: [usize; 2] = [10, 100];
const GROUPS: usize = 9;

fn trigger(number: usize) -> String {
    let call = |command, param| {
        format!("[{{ command = '{command}', input = {{ {param} = '{{{{ alert.labels.service }}}}' }} }}]")
    };
    format!(
        "[triggers.t{number}]\nkind = 'alertmanager'\ntoken = 'CI_TOKEN'\nchannel = 'slack:C{number}'\nrules = [{{ show = {}, suggest = {} }}]\n",
        call("deploy status", "service"),
        call("cache purge", "key")
    )
}

fn firing(project: &Project, trigger: usize, services: std::ops::Range<usize>) -> Request<Body> {
    let alert = |number| json!({"status": "firing", "labels": {"alertname": "Slow", "service": format!("s{number}")}, "startsAt": "2027-01-01T00:00:00Z"});
    project.client_request(
        &format!("/v1/triggers/t{trigger}"),
        &json!({"alerts": Value::from_iter(services.map(alert))}),
    )
}

pub async fn run() {
    let outside = Outside::start(Duration::ZERO).await;
    let project = Project::new(&outside.url, USUAL_COMMANDS);
    let (file, triggers) = (
        std::fs::read_to_string(project.path("usher.toml")).unwrap(),
        (0..=CHANNELS).map(trigger).collect::<String>(),
    );
    project.write(
        "usher.toml",
        &format!("{file}\n[roles.watcher]\nmembers = ['trigger:*']\nallow = ['*:read']\n{triggers}"),
    );
    let dev = project.dev().await;

    let [mut acknowledged, mut posted, mut in_storm] = <[Samples; 3]>::default();
    for number in 0..CHANNELS * ALERT_THREADS_PER_MINUTE {
        let start = Instant::now();
        acknowledged.time(dev.post(firing(&project, number % CHANNELS, number..number + 1))).await;
        let thread = [outside.reply().await, outside.reply().await, outside.reply().await];
        posted.add_ms(start.elapsed());
        assert!(thread[1].text.contains(RESULT) && thread[2].buttons.len() == 1, "{thread:?}");
    }
    for number in 0..STORM {
        in_storm.time(dev.post(firing(&project, CHANNELS, number..number + 1))).await;
    }
    let mut in_group = GROUP_SIZES.map(|_| Samples::default());
    for (size, samples) in GROUP_SIZES.into_iter().zip(&mut in_group) {
        for first in (0..GROUPS).map(|group| STORM * size + group * size) {
            samples.time(dev.post(firing(&project, CHANNELS, first..first + size))).await;
        }
    }
    let [of_ten, of_hundred] = in_group;
    heading(&["Until", "Median, ms", "p95, ms"]);
    for (name, samples) in [
        ("An alert is acknowledged", acknowledged),
        ("Its thread is posted, with one read", posted),
        ("Each of 1,000 in a row is acknowledged", in_storm),
        ("A group of 10 is acknowledged, behind those", of_ten),
        ("A group of 100", of_hundred),
    ] {
        row!(name, figure(samples.median()), figure(samples.percentile(95)));
    }
}
