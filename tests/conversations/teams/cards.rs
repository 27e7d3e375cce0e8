//! Replies as cards.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;
use usher_adapters::chat::teams::{Card, Names};
use usher_core::common::ids::PersonId;
use usher_core::reply::{Buttons, File, Part, Reply, Span, Table};
use usher_core::request::{Place, Surface, Terms, Token};
use usher_tests::fake::teams::{Scope, shown};
use usher_tests::*;

use super::team_in;

/// The fake refuses a card that is too large.
fn show(reply: &Reply) -> (Shown, Vec<Upload>) {
    let activity = Card::new(reply, &Names::new(), &Place::typed(Surface::Teams)).activity();
    shown(Sight::Everyone, activity).unwrap()
}

#[tokio::test]
async fn a_result_is_never_a_mention_a_date_or_markdown() {
    let mut team = team_in(Scope::Channel).await;
    let text = "<at>ben</at> {{DATE(2027-01-02T09:00:00Z)}} **bold** [a](b)\n  - indented  twice";
    team.backend.answers(json!(text));
    team.say(SAM, "flag list").await;
    team.hears_among(text);
    assert_eq!(team.teams.tenant().notified, [""; 0]);
}

#[tokio::test]
async fn only_a_destructive_offer_asks_twice() {
    let mut team = team_in(Scope::Channel).await;
    for (line, kind) in
        [("cache purge home", "Action.Execute"), ("repo offboard acme/old", "Action.ShowCard")]
    {
        let offer = team.offer(ANA, line).await;
        assert_eq!(offer.native["attachments"][0]["content"]["actions"][0]["type"], kind);
    }
}

#[tokio::test]
async fn a_file_that_no_card_can_hold_is_said_to_be_missing() {
    let mut team = team_in(Scope::Channel).await;
    team.backend.responds(([("content-type", "application/pdf")], b"%PDF\0\xff".to_vec()));
    team.say(SAM, "flag list").await;
    team.hears_among("The file cannot be shown here");

    team.teams.tenant().failures = vec![("post", 413)];
    team.backend.responds(([("content-type", "image/png")], b"\x89PNG\0\xff".to_vec()));
    team.say(SAM, "flag list").await;
    team.hears_among("could not be sent: Microsoft answered HTTP 413");
    assert_eq!(team.platform.uploads(), []);
}

#[test]
fn a_table_too_large_for_a_grid_is_text() {
    let row: Vec<_> = (0..16).map(|at| at.to_string()).collect();
    let table = Table { headings: row.clone(), rows: vec![row; 29] };
    let (card, _) = show(&Reply { parts: vec![Part::Table(table.clone())], ..Reply::default() });
    assert_eq!(card.text, table.to_string());
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 12, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_offer_fits_with_its_whole_line(piece in r#"(<at>|\{\{TIME\(|[ "\\🚀a]){1,4}"#, times in 1..4_000usize, parts in 1..12usize) {
        let line = format!("say {}.", piece.repeat(1_400 / json!(piece).to_string().len()));
        let text = format!("Risk: {}.", piece.repeat(times));
        let (requester, place) = (PersonId::new("teams:1"), Place::typed(Surface::Teams));
        let terms = Terms { line: line.clone(), requester, place, approvers: Vec::new() };
        let [run, cancel] = [(); 2].map(|()| Token("t".repeat(100)));
        let (card, _) = show(&Reply {
            parts: [vec![Part::Block(line.clone())], vec![Part::Text(vec![Span::Text(text.clone())]); parts]].concat(),
            buttons: Some(Buttons::Offer { terms, run, cancel, dangerous: true }),
            file: Some(File::text("result", text)),
        });
        prop_assert_eq!(card.text.lines().next(), Some(line.as_str()));
        prop_assert!(!card.text.contains("LIVE"));
    }
}
