//! Single failures that once ended in silence or in an untrue reply, each as a conversation.

use insta::assert_snapshot;
use serde_json::json;
use usher_core::catalogue::Refusal;
use usher_core::common::limits::MAX_JOB_AGE;
use usher_core::reply::decisions;
use usher_tests::*;

const RESULT: &str = r#"\"entry\":\"ended\""#;

async fn dead_letter(team: &mut Team, request: axum::http::Request<axum::body::Body>) {
    team.post(request).await;
    team.handle(&team.queue.pop().unwrap(), true).await.unwrap();
}

#[tokio::test]
async fn an_answer_to_a_question_is_told_that_it_was_given_up_and_chatter_is_not() {
    let mut team = Team::new().await;
    team.model.calls("ask", json!({"question": "Which service?"}));
    team.say(ANA, "how is it doing?").await;
    team.heard();
    for who in [BEN, ANA] {
        let reply = team.request(Said { who, text: "api", mentions_door: false, starts_thread: false });
        dead_letter(&mut team, reply).await;
    }
    assert_snapshot!(team.heard(), @"Something kept failing on our side, and this request was given up. Nothing ran.");
}

#[tokio::test]
async fn an_answer_to_a_question_that_waited_too_long_is_told_so_and_chatter_is_not() {
    let mut team = Team::new().await;
    team.model.calls("ask", json!({"question": "Which service?"}));
    team.say(ANA, "how is it doing?").await;
    team.heard();
    for who in [ANA, BEN] {
        team.post(team.request(Said { who, text: "api", mentions_door: false, starts_thread: false })).await;
    }
    team.advance(MAX_JOB_AGE * 2).await;
    team.hears(&decisions::refusal(&Refusal::TooOld).to_string());
}

#[tokio::test]
async fn a_second_try_that_fails_does_not_deny_that_the_first_may_have_landed() {
    let mut team = Team::new().await;
    team.say(ANA, "flag set beta on").await;
    let offer = team.heard();
    team.store.fail(|request| request.contains(RESULT));
    team.click(ANA, &offer, "Run").await;
    team.store.recover();
    team.backend.fails(409, json!({"error": "a change is under way"}));
    team.retry().await;
    assert!(team.heard().text.contains("its outcome is unknown"));
    assert_eq!(team.backend.calls().len(), 2);
}

#[tokio::test]
async fn a_click_that_is_given_up_does_not_say_that_nothing_ran_when_another_click_ran_it() {
    let mut team = Team::new().await;
    team.say(ANA, "cache purge home").await;
    let offer = team.heard();
    team.click(ANA, &offer, "Run").await;
    team.heard();
    let again = team.press(ANA, &offer, "Run");
    dead_letter(&mut team, again).await;
    assert_snapshot!(team.heard(), @"(only ana) This offer has already been handled.");
}

#[tokio::test]
async fn a_steer_that_may_have_arrived_is_not_called_too_late() {
    let agent = "[agents.scout]\nkind = 'http'\ndescription = 'Investigates.'\neffect = 'read'\n\
                 url = '{backend}/scout'\nsigning_secret = 'HOOK_SECRET'\ntimeout = '1m'";
    let mut team = Setup::default().adding(agent).start().await;
    team.say(ANA, "agent:scout look at api").await;
    team.heard();
    team.store.fail(|request| request.contains(RESULT));
    team.follow_up(ANA, "agent:scout and at web").await;
    team.store.recover();
    team.clock.advance(std::time::Duration::from_secs(61));
    team.retry().await;
    assert!(team.heard().text.contains("its outcome is unknown"));
    assert_eq!(team.backend.calls().len(), 2);
}
