//! Several orders in one sentence.

use usher_tests::fake::model::Scripted;

use super::*;

fn calls(calls: &[(&str, Value)]) -> Scripted {
    let calls = calls.iter().map(|(tool, input)| ((*tool).to_owned(), input.to_string())).collect();
    Scripted { calls, ..Scripted::default() }
}

fn evict(pod: &str) -> (&'static str, Value) {
    ("pod_evict", json!({"pod": pod}))
}

#[tokio::test]
async fn they_are_one_verdict_one_offer_and_one_click() {
    let mut team = cluster(Surface::Slack).start().await;
    team.model.then(calls(&[evict("web"), evict("api"), ("cache_purge", json!({"key": "home"}))])).agrees();
    let offer = team.offer(ANA, "get rid of web and api, and clear home").await;
    assert!(
        ["pod evict web", "pod evict api", "cache purge home"].iter().all(|line| offer.text.contains(line)),
        "{offer}"
    );
    let verifier = team.model.asked().last().unwrap().to_string();
    assert!(verifier.contains("api") && verifier.contains("Together") && !team.backend.has_been_called());

    team.backend.answers(json!({})).fails(409, json!("it is busy"));
    team.click(ANA, &offer, "Run").await;
    let end = last_shown(&team);
    assert!(
        end.text.contains("web: done\n2. pod evict api: failed\n3. cache purge home: not started"),
        "{end}"
    );
    assert_eq!(writes(&team).len(), 2);
}

#[tokio::test]
async fn several_reads_just_run() {
    let mut team = cluster(Surface::Slack).start().await;
    team.model.then(calls(&["api", "web"].map(|name| ("app_show", json!({"name": name}))))).agrees();
    team.backend.answers(json!({"is": "the first"})).answers(json!({"is": "the second"}));
    team.say(ANA, "how are api and web?").await;
    let end = last_shown(&team);
    assert!(end.text.contains("the first") && end.text.contains("the second"), "{end}");
    assert_eq!(team.backend.take().len(), 2);
}

#[tokio::test]
async fn if_one_may_not_run_none_is_offered() {
    let mut team = cluster(Surface::Slack).start().await;
    team.model.then(calls(&[("node_drain", json!({"node": "n1"})), evict("api")]));
    team.say(SAM, "empty n1 and get rid of api").await;
    team.hears_among("You may not run pod evict");
}

#[tokio::test]
async fn what_can_only_partly_be_done_is_asked_about() {
    let eleven: Vec<_> = (0..11).map(|number| evict(&format!("p{number}"))).collect();
    for (answers, question) in [
        (vec![calls(&[evict("api"), evict("never-named")])], "Which pod"),
        (vec![calls(&[evict("api"), ("decline", json!({"reason": "No such tool."}))])], "should come first?"),
        (vec![calls(&eleven)], "should come first?"),
        // The repair leaves out the order that was wrong.
        (
            vec![
                calls(&[evict("api"), ("pod_evict", json!({"pod": "web", "gently": true}))]),
                calls(&[evict("api")]),
            ],
            "should come first?",
        ),
    ] {
        let mut team = cluster(Surface::Slack).start().await;
        for answer in answers {
            team.model.then(answer);
        }
        team.say(ANA, "get rid of api and web").await;
        team.hears_among(question);
        assert!(!team.backend.has_been_called());
    }
}
