//! A runbook's guards hold wherever it is a step, and its conditions fail closed.

use usher_core::log::Outcome;
use usher_core::request::Entrance;

use super::*;

fn runbook(name: &str, keys: &str, steps: &str) -> String {
    format!(
        "[commands.{name}]\ndescription = 'A runbook.'\neffect = 'write'\ndestructive = true\nrisk = 'Much.'\n\
         params.node = {{ type = 'string', positional = true }}\n{keys}\nsteps = [{steps}]\n"
    )
}

const DRAIN: &str = "{ command = 'node drain', input = { node = '{{ node }}' } }";
/// Its step cannot be known when it is offered.
const LATE_DRAIN: &str = "{ id = 'app', command = 'app show', input = { name = 'api' } }, \
    { command = 'node drain', input = { node = '{{ steps.app.node }}' } }";
const EVICT: &str = "command = 'pod evict', input = { pod = 'a' }";

#[tokio::test]
async fn the_lock_of_an_inner_runbook_is_looked_at_ahead_and_held() {
    let setup = cluster(Surface::Slack)
        .adding(&runbook("upgrade", "", DRAIN))
        .adding(&runbook("late", "", LATE_DRAIN));
    let mut team = setup.start().await;
    let offer = team.offer(ANA, "upgrade n1").await;
    team.backend.answers(json!({})).answers(pods(&["a"])).answers(json!({})).answers(pods(&["a"]));
    team.click(ANA, &offer, "Run").await;
    assert!(last_shown(&team).text.contains("waiting"));
    assert_eq!(writes(&team).len(), 2);

    team.say(BEN, "upgrade n1").await;
    team.hears_among("node/n1 is locked by @ana");
    team.backend.answers(json!({"node": "n1"}));
    let late = team.typed(Entrance::Line, "late any").await;
    assert!(late.text.contains("node/n1 is locked"), "{}", late.text);
    assert_eq!(writes(&team), [""; 0]);
}

#[tokio::test]
async fn a_freeze_of_an_inner_runbook_stops_its_steps() {
    let freeze = "[freezes.audit]\nactions = ['node:write']\nwhen = { node = 'n1' }\n\
        from = '2020-01-01'\nto = '2999-01-01'\nreason = 'Auditors.'";
    let mut team =
        cluster(Surface::Slack).adding(&runbook("late", "", LATE_DRAIN)).adding(freeze).start().await;
    team.backend.answers(json!({"node": "n1"}));
    assert!(team.typed(Entrance::Line, "late any").await.text.contains("is frozen"));
    assert_eq!(writes(&team), [""; 0]);
}

#[tokio::test]
async fn an_inner_runbook_that_needs_an_approval_does_not_run_without() {
    let guard = "approval = { when = { force = true }, by = ['lead'] }\nparams.force.type = 'boolean'";
    let inner = runbook("wipe", &format!("{guard}\nparams.force.default = true"), &format!("{{ {EVICT} }}"));
    let step = "{ command = 'wipe', input = { node = '{{ node }}', force = '{{ force }}' } }";
    let outer = runbook("wrap", &format!("{guard}\nparams.force.required = false"), step);
    let mut team = cluster(Surface::Slack).adding(&inner).adding(&outer).start().await;
    assert_eq!(team.typed(Entrance::Line, "wrap n1").await.outcome, Outcome::Failed);
    assert_eq!(writes(&team), [""; 0]);
}

#[tokio::test]
async fn no_write_follows_a_condition_on_a_hidden_or_misspelt_field() {
    let show = "command = 'app show', input = { name = 'api' }";
    for steps in [
        format!("{{ id = 'app', {show} }}, {{ when = 'steps.app.spec.env.keep != 1', {EVICT} }}"),
        format!(
            "{{ {show}, until = 'result.itemz | length == 0', timeout = '1m', every = '1m' }}, {{ {EVICT} }}"
        ),
        format!(
            "{{ {show}, until = 'result.ready == result.wanted', timeout = '1m', every = '1m' }}, {{ {EVICT} }}"
        ),
    ] {
        let mut team = cluster(Surface::Slack).adding(&runbook("sweep", "", &steps)).start().await;
        let offer = team.offer(ANA, "sweep n1").await;
        let app = json!({"spec": {"env": {"keep": 1}}});
        team.backend.answers(app.clone());
        team.click(ANA, &offer, "Run").await;
        if last_shown(&team).text.contains("waiting") {
            team.backend.answers(app);
            team.advance(2 * MINUTE).await;
            assert!(last_shown(&team).text.contains("has failed"));
        }
        assert_eq!(writes(&team), [""; 0], "{steps}");
    }
}

#[tokio::test]
async fn the_steps_of_a_sensitive_runbook_leave_no_result_in_the_log() {
    let payroll = "[commands.payroll]\ndescription = 'Pay.'\neffect = 'read'\nsensitive = true\n\
        steps = [{ command = 'app show', input = { name = 'api' } }]";
    let mut team = cluster(Surface::Slack).adding(payroll).start().await;
    team.backend.answers(json!({"salary": "a-great-deal"}));
    assert!(team.typed(Entrance::Line, "payroll").await.text.contains("a-great-deal"));
    assert!(!format!("{:?}", team.audit().await).contains("a-great-deal"));
}
