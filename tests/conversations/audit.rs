//! An auditor's questions.

use std::time::Duration;

use usher_adapters::store::{Filter, Order};
use usher_core::catalogue::Class;
use usher_core::common::ids::PersonId;
use usher_core::log::Outcome;
use usher_core::request::{Entrance, Surface};
use usher_tests::*;

on_every_platform!(a_confirmed_write_is_one_row_with_its_place_and_its_people);

const DAY: Duration = Duration::from_secs(24 * 3600);

/// Two rows at a time, so that paging is part of every answer.
async fn lines(team: &Team, filter: Filter, order: Order) -> Vec<String> {
    let (mut lines, mut cursor) = (Vec::new(), None);
    loop {
        let page = team.door.store.page(&filter, order, cursor.as_deref(), 2).await.unwrap();
        lines.extend(page.stories.into_iter().map(|(story, _)| story.text));
        let Some(next) = page.next else { return lines };
        cursor = Some(next);
    }
}

#[tokio::test]
async fn the_log_is_filtered_without_a_scan_and_lists_each_request_once() {
    let mut team = Team::new().await;
    team.typed(Entrance::Line, "deploy start old --env production").await;
    team.advance(DAY).await;
    let since = Some(team.now());
    let offer = team.offer(BEN, "deploy rollback api --env production").await;
    team.click(BEN, &offer, "Run").await;
    team.hears_among("ok");
    team.offer(BEN, "deploy start api --env production").await;
    team.typed(Entrance::Line, "deploy status api").await;
    let all = [
        "deploy start old --env production",
        "deploy rollback api --env production",
        "deploy start api --env production",
        "deploy status api",
    ];

    for (filter, expected) in [
        (Filter::default(), &all[..]),
        (Filter { until: since, ..Filter::default() }, &all[..1]),
        (
            Filter {
                since,
                classes: vec![Class::Destructive],
                outcomes: vec![Outcome::Ran],
                ..Filter::default()
            },
            &all[1..2],
        ),
        (Filter { person: Some(PersonId::new("slack:U0BEN")), ..Filter::default() }, &all[1..3]),
        (Filter { outcomes: vec![Outcome::Offered], ..Filter::default() }, &all[2..3]),
        (Filter { command: Some("Deploy Status".into()), ..Filter::default() }, &all[3..]),
        (Filter { command: Some("deploy sta".into()), ..Filter::default() }, &[]),
    ] {
        assert_eq!(lines(&team, filter.clone(), Order::OldestFirst).await, expected);
        assert!(lines(&team, filter, Order::NewestFirst).await.iter().rev().eq(expected));
    }
    assert!(team.store.take().iter().all(|call| call.operation != "Scan"));
}

#[tokio::test]
async fn the_log_is_kept_until_a_retention_is_set() {
    let mut team = Team::new().await;
    team.typed(Entrance::Line, "flag list").await;
    team.redeploy(Setup::default().adding("[audit]\nretention = \"400d\"")).await;
    team.typed(Entrance::Line, "repo list").await;
    team.advance(399 * DAY).await;
    assert_eq!(team.audit().await.len(), 2);
    team.advance(2 * DAY).await;
    assert_eq!(lines(&team, Filter::default(), Order::OldestFirst).await, ["flag list"]);
}

async fn a_confirmed_write_is_one_row_with_its_place_and_its_people(surface: Surface) {
    let mut team = Setup::on(surface).start().await;
    let offer = team.offer(BEN, "deploy rollback api --env production").await;
    team.click(BEN, &offer, "Run").await;
    team.hears_among("ok");
    let [row] = &team.audit().await[..] else { panic!("expected one row") };
    let (done, clicker) = (row.attribution.as_ref().unwrap(), &row.click.as_ref().unwrap().by);
    assert_eq!((row.outcome, row.place.as_ref().unwrap().surface), (Some(Outcome::Ran), surface));
    assert_eq!((done.person.realm(), clicker), (surface.to_string().as_str(), &done.person));
    assert_eq!(done.line.as_deref(), Some("deploy rollback api --env production"));
    assert!(done.class == Some(Class::Destructive) && done.role.is_some());
}
