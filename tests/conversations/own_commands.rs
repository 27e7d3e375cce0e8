//! `config` and `why`. `runs` is with the agents, and `help` with the lines.

use serde_json::json;
use usher_core::request::Entrance;
use usher_tests::*;

async fn confirm(team: &mut Team, who: Who, line: &str) -> String {
    team.follow_up(who, line).await;
    let offer = team.hears_among("[Run]");
    team.click(who, &offer, "Run").await;
    team.heard().text
}

#[tokio::test]
async fn the_narrowest_setting_wins() {
    let mut team = Setup::default()
        .adding("[agents.docs]\nkind = \"model\"\ndescription = \"Knows.\"\neffect = \"read\"")
        .start()
        .await;
    team.say(SAM, "config set intake always").await;
    team.hears_among("it takes the role oncall");
    confirm(&mut team, ANA, "config set intake mention --scope channel").await;
    confirm(&mut team, BEN, "config set intake always --scope person").await;
    confirm(&mut team, ANA, "config set agent docs").await;

    team.reply(ANA, "and the flags?").await;
    team.model.binds("flag_list", json!({}));
    team.reply(BEN, "and the flags?").await;
    team.hears_among("routed");
    team.follow_up(BEN, "config show").await;
    team.hears("agent: docs (set for this thread)\nintake: always (set for this person)");

    confirm(&mut team, BEN, "config clear intake --scope me").await;
    team.say(BEN, "config show").await;
    team.hears("agent: general (from the configuration)\nintake: mention (set for this channel)");
    assert!(
        confirm(&mut team, BEN, "config set agent nobody")
            .await
            .ends_with("nobody is not a read agent (general, docs). Nothing was changed.")
    );
    assert!(
        team.typed(Entrance::Line, "config set intake always")
            .await
            .text
            .starts_with("There is no thread here.")
    );
}

#[tokio::test]
async fn why_explains_the_last_request_to_its_requester() {
    let mut team = Team::new().await;
    team.say(ANA, "why").await;
    team.hears("You have no recent request to explain.");
    team.model.says("Hm.").calls("repo_list", json!({})).disagrees().binds("flag_list", json!({}));
    team.say(ANA, "what is switched on?").await;
    team.hears_among("routed");
    team.follow_up(BEN, "repo list").await;
    team.hears("ok");
    for _ in 0..2 {
        team.follow_up(ANA, "why").await;
        team.hears(
            "You said: what is switched on?\n\
             1. The model's answer was set aside: it was prose, not a call.\n\
             2. The model read the request.\n\
             3. A second check rejected repo list: Something else was asked.\n\
             4. The model read the request.\n\
             5. It was understood as flag list\n\
             6. A second check agreed with flag list: That is what was asked.\n\
             7. It ran, as the role staff allows.",
        );
    }
    team.slack.workspace().channel = "C0OTHER".into();
    team.say(ANA, "why").await;
    team.hears_among("(only ana) You said: what is switched on?");
}

#[tokio::test]
async fn why_says_where_each_value_came_from_and_what_refused_a_request() {
    let mut team = Team::new().await;
    team.model.binds("deploy_start", json!({"service": "api", "env": "prod"}));
    team.say(ANA, "ship API to prod").await;
    team.heard();
    team.follow_up(ANA, "why").await;
    team.hears_among(
        "3. The service, api, is in the message.\n\
         4. The env, production, is a default, or is how other words were read.\n\
         5. A second check agreed",
    );
    team.say(ANA, "deploy start api --env moon").await;
    let refusal = team.heard().text;
    team.follow_up(ANA, "why").await;
    team.hears_among(&format!("1. Nothing ran. {}", refusal.lines().next().unwrap()));
}
