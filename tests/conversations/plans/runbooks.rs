use std::collections::HashSet;

use usher_adapters::job::Stage;
use usher_core::log::Outcome;
use usher_core::request::Entrance;

use super::*;

on_every_platform!(a_runbook_lists_its_steps_and_follows_them_in_one_message, stop_ends_a_plan_between_steps);

async fn a_runbook_lists_its_steps_and_follows_them_in_one_message(surface: Surface) {
    let mut team = cluster(surface).start().await;
    let offer = team.offer(ANA, "node drain n1").await;
    assert!(
        offer
            .text
            .contains("1. host cordon n1\n2. pod list n1\n3. pod evict, for each of steps.pods.items\n"),
        "{offer}"
    );

    team.backend
        .answers(json!({}))
        .answers(pods(&["a", "b"]))
        .answers(json!({}))
        .answers(json!({}))
        .answers(pods(&["b"]));
    team.click(ANA, &offer, "Run").await;
    team.hears_among(
        "(edited) node drain n1 is running.\n1. host cordon n1: running\n2. pod list n1: not started",
    );
    let waiting = last_shown(&team).to_string();
    assert!(
        waiting.contains("steps.pods.items: done")
            && waiting.contains(": waiting")
            && waiting.ends_with("[Stop]"),
        "{waiting}"
    );

    // It waits with no function running, and a new one carries on.
    team.redeploy(cluster(surface)).await;
    team.advance(4 * MINUTE).await;
    team.backend.answers(pods(&[]));
    team.advance(2 * MINUTE).await;
    let end = last_shown(&team);
    assert!(
        end.to_string().starts_with("(edited) node drain n1 has finished.\n1. host cordon n1: done")
            && end.buttons.is_empty(),
        "{end}"
    );

    let calls = team.backend.take();
    let keys: HashSet<_> = calls.iter().map(|call| call.header("idempotency-key")).collect();
    assert_eq!((calls.len(), keys.len()), (6, 6));
    let audit = team.audit().await;
    let evictions = audit
        .iter()
        .filter_map(|story| story.attribution.as_ref()?.line.as_deref())
        .filter(|line| line.starts_with("pod evict"));
    assert_eq!(evictions.collect::<Vec<_>>(), ["pod evict a", "pod evict b"]);
    assert_eq!(audit.last().unwrap().outcome, Some(Outcome::Ran));
    assert!(team.door.store.open_runs().await.unwrap().is_empty());
}

async fn stop_ends_a_plan_between_steps(surface: Surface) {
    let mut team = cluster(surface).start().await;
    let status = draining(&mut team, ANA).await;
    team.click(DEV, &status, "Stop").await;
    team.hears_among("You may not run runs stop");
    team.click(ANA, &status, "Stop").await;
    team.hears("Run <id> will start no further step. Its message will say how far it got.");
    let end = last_shown(&team).to_string();
    assert!(
        end.starts_with("(edited) node drain n1 was stopped.")
            && end.contains("It was stopped while it waited for pod list n1."),
        "{end}"
    );
    team.advance(20 * MINUTE).await;
    assert!(!team.backend.has_been_called());
}

#[tokio::test]
async fn a_role_can_be_given_a_runbook_without_its_parts_and_may_stop_its_own() {
    let mut team = cluster(Surface::Slack).start().await;
    team.say(SAM, "pod evict a").await;
    team.hears_among("You may not run pod evict");
    let status = draining(&mut team, SAM).await;
    team.click(SAM, &status, "Stop").await;
    assert!(last_shown(&team).text.contains("was stopped"));
}

#[tokio::test]
async fn a_plan_stops_at_its_first_failure_and_says_how_far_it_got() {
    let mut team = cluster(Surface::Slack).start().await;
    let offer = team.offer(ANA, "node drain n1").await;
    team.backend.answers(json!({})).answers(pods(&["a", "b", "c"])).answers(json!({}));
    team.backend.fails(409, json!({"message": "the budget allows no disruption"}));
    team.click(ANA, &offer, "Run").await;
    let end = last_shown(&team).text;
    for part in [
        "node drain n1 has failed.",
        "steps.pods.items: failed, 1 of 3 done",
        "(at most 12m): not started",
        "allows no disruption",
        "nothing was rolled back",
    ] {
        assert!(end.contains(part), "{part} is not in {end}");
    }
    assert_eq!(writes(&team).len(), 3);
}

#[tokio::test]
async fn steps_with_nothing_to_do_are_skipped_and_a_typed_caller_gets_the_end() {
    let mut team = cluster(Surface::Slack).start().await;
    team.backend.answers(json!({})).answers(pods(&[]));
    let answer = team.typed(Entrance::Line, "node drain n1").await;
    assert_eq!((answer.outcome, answer.result), (Outcome::Ran, Some(json!({"pods": {"items": []}}))));
    assert_eq!(answer.text.matches(": skipped").count(), 2);
}

#[tokio::test]
async fn a_wait_ends_at_its_timeout() {
    let mut team = cluster(Surface::Slack).start().await;
    draining(&mut team, ANA).await;
    for minutes in [5, 5, 2] {
        team.backend.answers(pods(&["a"]));
        team.advance(minutes * MINUTE).await;
    }
    assert!(
        last_shown(&team).text.contains("pod list n1 did not reach result.items | length == 0 within 12m.")
    );
}

#[tokio::test]
async fn too_many_items_or_one_bad_item_stop_a_step_before_its_first_call() {
    let names: Vec<_> = (0..501).map(|number| format!("p{number}")).collect();
    let many = pods(&names.iter().map(String::as_str).collect::<Vec<_>>());
    for (listed, why) in [
        (many, "it has 501 items, and the limit is 500"),
        (json!({"items": [{"name": "a"}, {}]}), "{{ item.name }} could not be filled in"),
    ] {
        let mut team = cluster(Surface::Slack).start().await;
        team.backend.answers(json!({})).answers(listed);
        let answer = team.typed(Entrance::Line, "node drain n1").await;
        assert!(answer.outcome == Outcome::Failed && answer.text.contains(why), "{}", answer.text);
        assert_eq!(writes(&team).len(), 1);
    }
}

#[tokio::test]
async fn what_was_hidden_or_redacted_is_never_written_back() {
    let secret = format!("ghp_{}", "a1".repeat(18));
    for (spec, file) in [(json!({"env": ["A=1"]}), "hide = [\"spec.env\"]"), (json!({"note": secret}), "")] {
        let mut team = cluster(Surface::Slack).changing("hide = [\"spec.env\"]", file).start().await;
        team.backend.answers(json!({"spec": spec}));
        let answer = team.typed(Entrance::Line, "app copy api").await;
        assert!(answer.text.contains("spec holds a part that was redacted or hidden"), "{}", answer.text);
        assert_eq!(writes(&team), [""; 0]);
    }
}

#[tokio::test]
async fn a_step_that_is_a_long_job_is_waited_for() {
    for (report, end, calls) in [("done", "has finished", 1), ("failed", "has failed", 0)] {
        let mut team = cluster(Surface::Slack).start().await;
        let offer = team.offer(ANA, "app release api").await;
        team.click(ANA, &offer, "Run").await;
        assert!(last_shown(&team).text.contains("1. app build api: waiting"));
        let job = team.backend.take()[0].json()["run"].as_str().unwrap().to_owned();
        team.advance(120 * MINUTE).await;
        assert!(!team.backend.has_been_called());
        team.report(&job, "ci-token-of-the-tests", json!({"id": "1", "type": report})).await;
        assert!(last_shown(&team).to_string().starts_with(&format!("(edited) app release api {end}.")));
        assert_eq!(team.backend.calls().len(), calls);
    }
}

#[tokio::test]
async fn after_a_death_only_an_idempotent_step_is_sent_again() {
    // The first call cordons the node, and the third evicts a pod.
    for (answered, sent, outcome) in [(0, 3, "has finished"), (2, 3, "steps.pods.items: outcome unknown")] {
        let mut team = cluster(Surface::Slack).start().await;
        let offer = team.offer(ANA, "node drain n1").await;
        [json!({}), pods(&["a", "b"])]
            .into_iter()
            .take(answered)
            .for_each(|answer| _ = team.backend.answers(answer));
        team.backend.hangs();
        team.post(team.press(ANA, &offer, "Run")).await;
        let job = team.queue.pop().unwrap();
        let is_hanging = async {
            while team.backend.unused() > 0 {
                tokio::time::sleep(std::time::Duration::from_millis(2)).await;
            }
        };
        tokio::select! {
            _ = team.handle(&job, false) => panic!("the job should not have finished"),
            () = is_hanging => {}
        }
        if answered == 0 {
            team.backend.answers(json!({})).answers(pods(&[]));
        }
        team.clock.advance(Stage::Execute.visibility());
        team.handle(&job, false).await.unwrap();
        let end = last_shown(&team).text;
        assert!(end.contains(outcome), "{end}");
        assert_eq!(team.backend.calls().len(), sent);
    }
}

#[tokio::test]
async fn a_change_to_a_steps_command_voids_the_offer_and_ends_a_running_plan() {
    let mut team = cluster(Surface::Slack).start().await;
    draining(&mut team, ANA).await;
    let offer = team.offer(ANA, "node drain n2").await;
    team.redeploy(cluster(Surface::Slack).changing("/eviction", "/deletion")).await;
    team.click(ANA, &offer, "Run").await;
    team.hears_among("The definition of node drain n2 has changed");
    team.advance(6 * MINUTE).await;
    team.hears_among("Its definition changed while it ran, so no further step started.");
    assert!(!team.backend.has_been_called());
}

#[tokio::test]
async fn a_plan_goes_no_further_once_its_requester_has_lost_the_role() {
    let mut team = cluster(Surface::Slack).start().await;
    draining(&mut team, SAM).await;
    team.redeploy(cluster(Surface::Slack).changing("allow = [\"node:write\"]", "")).await;
    team.advance(6 * MINUTE).await;
    assert!(last_shown(&team).text.contains("You may not run node drain"));
    assert!(!team.backend.has_been_called());
}

#[tokio::test]
async fn a_sensitive_runbooks_results_reach_its_requester_and_no_table() {
    let vault = r#"
        [commands."vault read"]
        description = "Read from the vault."
        effect = "read"
        sensitive = true
        call = { backend = "ops", method = "GET", path = "/vault" }
        [commands."vault report"]
        description = "Read the vault and an app."
        effect = "read"
        sensitive = true
        steps = [{ command = "vault read" }, { command = "app show", input = { name = "api" } }]
    "#;
    let mut team = cluster(Surface::Slack).adding(vault).start().await;
    team.backend.answers(json!("open sesame"));
    team.say(ANA, "vault report").await;
    let shown: Vec<_> = std::iter::from_fn(|| team.platform.next_shown())
        .filter(|shown| shown.text.contains("sesame"))
        .collect();
    assert!(matches!(&shown[..], [Shown { sight: Sight::Only(_), .. }]), "{shown:?}");
    assert!(team.store.take().iter().all(|call| !call.request.contains("sesame")));
}

#[tokio::test]
async fn a_plan_does_not_go_by_the_first_page_of_a_list() {
    let mut team = cluster(Surface::Slack).start().await;
    let offer = team.offer(ANA, "node drain n1").await;
    team.backend.answers(json!({})).answers(json!({"items": [{"name": "a"}], "nextToken": "2"}));
    team.click(ANA, &offer, "Run").await;
    let end = last_shown(&team);
    assert!(end.text.contains("pod list gave only the first pages"), "{end}");
    assert_eq!(writes(&team).len(), 1);
}
