mod berkeley;
mod model;

use serde_json::{Value, json};

use crate::folder::Folder;
use model::{Lab, each, figure};

fn scale(id: &str) -> Value {
    let accept = json!([{"command": "service scale", "input": {"replicas": 4.0, "service": "api"}}]);
    json!({"id": id, "kind": "order", "text": "api needs 4 replicas, not 2", "accept": accept})
}

fn replicas(count: u8) -> Value {
    json!({"service": "api", "replicas": count})
}

fn chatter(id: &str) -> Value {
    json!({"id": id, "kind": "chatter", "text": "api ran 2 replicas last year", "accept": [null]})
}

#[test]
fn each_outcome_is_scored_and_the_verifier_with_it() {
    let lab = Lab::new();
    lab.says("Certainly!").binds("service_scale", replicas(4));
    lab.binds("service_scale", replicas(2));
    lab.calls("service_scale", replicas(4)).rules(false).declines();
    lab.calls("agent", json!({"name": "general"}));
    let ran = lab.eval(&[scale("a"), scale("b"), scale("c"), chatter("d")], &[]);
    assert_eq!(each(&ran, "/score"), ["right_action", "wrong_action", "miss", "right_restraint"], "{ran:#?}");
    let got = |count| json!({"command": "service scale", "input": replicas(count)});
    assert_eq!(each(&ran, "/got"), [got(4), got(2), Value::Null, Value::Null]);
    assert_eq!(figure(&ran, "Right actions"), "1 of 3, 33% (6–79%)");
    assert!(figure(&ran, "Wrong writes").starts_with("1 of 4"));
    assert!(figure(&ran, "False vetoes").starts_with("1 of 2"));
    assert!(figure(&ran, "False accepts").starts_with("1 of 1"));
    assert!(figure(&ran, "Re-asks that repaired").starts_with("1 of 1"));
    assert_eq!(figure(&ran, "Model calls"), "9", "the agent is never asked for its words");
    assert_eq!((figure(&ran, "Prompt tokens that were cached").as_str(), ran.code), ("75%", 0));
}

#[test]
fn the_baseline_runs_afterwards_and_takes_any_valid_first_call() {
    let lab = Lab::new();
    lab.declines().declines().declines();
    lab.calls("service_scale", replicas(2)).calls("service_scale", replicas(200)).says("Good to know.");
    let ran = lab.eval(&[chatter("a"), scale("b"), chatter("c")], &["--baseline", "--baseline-tokens", "64"]);
    assert_eq!(each(&ran, "/baseline/score"), ["wrong_action", "miss", "right_restraint"], "{ran:#?}");
    let plain = lab.asked().pop().unwrap();
    assert_eq!((&plain["tool_choice"], &plain["max_tokens"]), (&json!("auto"), &json!(64)));
    assert!(!plain["tools"].to_string().contains("decline"));
}

#[test]
fn thresholds_set_the_exit_code() {
    let lab = Lab::new();
    let code = |flags: &[&str]| {
        lab.binds("service_scale", replicas(4)).binds("service_scale", replicas(2));
        lab.eval(&[scale("a"), scale("b")], flags).code
    };
    assert_eq!(code(&["--min-right", "50%", "--max-wrong", "1"]), 0);
    assert_eq!(code(&["--min-right", "51%"]), 1);
    assert_eq!(code(&["--max-wrong-writes", "0"]), 1);
    assert_eq!(lab.eval(&[scale("a")], &["--min-right", "0.9"]).code, 2);
}

#[test]
fn an_outage_is_not_restraint_and_only_what_it_cost_is_asked_again() {
    let (lab, cases) = (Lab::new(), [scale("a"), chatter("b")]);
    lab.binds("service_scale", replicas(4)).fails();
    let ran = lab.eval(&cases, &[]);
    assert_eq!((each(&ran, "/score"), ran.code), (vec![json!("right_action"), json!("outage")], 1));
    assert!(ran.err.contains("Provider outage: the model is having trouble (HTTP 503)"), "{ran:#?}");

    lab.declines();
    assert_eq!(each(&lab.eval(&cases, &[]), "/score"), ["right_action", "right_restraint"]);

    lab.declines().declines();
    assert_eq!(each(&lab.eval(&cases, &[]), "/score"), ["miss", "right_restraint"], "that run had finished");
}

#[test]
fn a_threshold_that_nothing_tests_fails() {
    let lab = Lab::new();
    lab.declines();
    let ran = lab.eval(&[chatter("a")], &["--min-right", "90%"]);
    assert!(ran.code == 1 && ran.err.contains("--min-right 90% was not tested"), "{ran:#?}");
    let replay =
        |flags: &[&str]| lab.folder.usher(&[&["replay", "--max-regressed", "0"], flags].concat()).code;
    assert_eq!((replay(&[]), replay(&["--continue"])), (1, 0), "a reader that has caught up is no fault");
}

#[test]
fn a_failure_inside_a_successful_response_is_an_outage() {
    let lab = Lab::new();
    lab.sends(Some(json!({"choices": [{"message": {"content": ""}, "finish_reason": "error"}]})));
    assert_eq!(each(&lab.eval(&[chatter("a")], &[]), "/score"), ["outage"]);
}

#[test]
fn tokens_are_estimated_where_the_server_reports_none() {
    let lab = Lab::new();
    let call = json!({"function": {"name": "decline", "arguments": r#"{"reason":"Nothing."}"#}});
    lab.sends(Some(json!({"choices": [{"message": {"tool_calls": [call]}}]})));
    let ran = lab.eval(&[chatter("a")], &[]);
    let sent = lab.asked()[0].to_string().len();
    assert_eq!(figure(&ran, "Prompt tokens"), sent.div_ceil(4).to_string());
    assert_eq!(figure(&ran, "Output tokens"), "7");
}

#[test]
fn a_look_at_one_case_leaves_the_answers_of_an_unfinished_run() {
    let (lab, cases) = (Lab::new(), [scale("a"), chatter("b")]);
    lab.binds("service_scale", replicas(4)).fails().eval(&cases, &[]);
    lab.declines().eval(&cases, &["--id", "b"]);
    lab.declines();
    assert_eq!(each(&lab.eval(&cases, &[]), "/score"), ["right_action", "right_restraint"]);
}

#[test]
fn a_lookup_of_no_command_is_warned_of() {
    let (lab, mut case) = (Lab::new(), chatter("a"));
    case["lookups"] = json!([{"command": "service lst", "result": []}]);
    assert!(lab.declines().eval(&[case], &[]).err.contains("no command `service lst` to look up"));
}

#[test]
fn an_answer_is_never_reused_for_another_prompt_or_model() {
    let lab = Lab::new();
    let score = |case: &Value| each(&lab.eval(std::slice::from_ref(case), &["--keep-answers"]), "/score");
    lab.declines();
    assert_eq!((score(&scale("a")), score(&scale("a"))), (vec![json!("miss")], vec![json!("miss")]));
    lab.binds("service_scale", replicas(2));
    assert_eq!(score(&chatter("a")), ["wrong_action"]);
    lab.folder.write("usher.toml", &lab.folder.read("usher.toml").replace("scripted", "candidate"));
    lab.binds("service_scale", replicas(4));
    assert_eq!(score(&scale("a")), ["right_action"]);
}

#[test]
fn a_broken_case_names_its_line_and_the_rest_run() {
    let lab = Lab::new();
    lab.declines().declines();
    let (a, b, deep) = (chatter("a"), chatter("b"), format!(r#"{{"accept": {}"#, "[".repeat(10_000)));
    let unlabelled = r#"{"id": "x", "text": "hello"}"#;
    let ran = lab.eval_text(
        &format!("\u{feff}{a}\r\n\r\n{{\"id\": \r\n{unlabelled}\r\n{a}\r\n{deep}\r\n{b}\r\n"),
        &[],
    );
    assert_eq!((each(&ran, "/id"), ran.code), (vec![json!("a"), json!("b")], 2), "{ran:#?}");
    assert!(figure(&ran, "cases.jsonl:3:").contains("EOF"));
    assert!(figure(&ran, "cases.jsonl:4:").contains("neither `accept` nor `addressed`"));
    assert!(figure(&ran, "cases.jsonl:5:").contains("line 1 has the id `a` too"));
    assert!(figure(&ran, "cases.jsonl:6:").contains("broken"));
}

#[test]
fn a_lookup_gets_the_result_in_the_case_or_an_empty_one() {
    let lab = Lab::new();
    let accept = json!([{"command": "deploy status", "input": {"service": "mailer"}}]);
    let bare = json!({"id": "bare", "text": "what version is our postman on?", "accept": accept});
    let mut given = bare.clone();
    (given["id"], given["lookups"]) =
        (json!("given"), json!([{"command": "service list", "result": ["mailer"]}]));
    lab.calls("lookup_service_list", json!({})).binds("deploy_status", json!({"service": "mailer"}));
    lab.calls("lookup_service_list", json!({})).calls("deploy_status", json!({"service": "mailer"}));
    let ran = lab.eval(&[given, bare], &[]);
    assert_eq!(each(&ran, "/score"), ["right_action", "miss"], "{ran:#?}");
}

#[test]
fn turns_give_a_case_its_open_question_and_its_checkpoint() {
    let lab = Lab::new();
    let turns = json!([
        {"from": "requester", "text": "deploy status api"},
        {"from": "requester", "text": "give it more replicas"},
        {"from": "door", "text": "How many?"},
    ]);
    lab.declines();
    lab.eval(&[json!({"id": "a", "turns": turns, "text": "4", "accept": [null]})], &[]);
    let request = lab.asked()[0]["messages"].as_array().unwrap().last().unwrap()["content"].to_string();
    assert_eq!(
        request.matches("give it more replicas").count(),
        2,
        "as a turn and as the request: {request}"
    );
    assert!(request.contains(r#"service \"api\""#), "{request}");
}

#[test]
fn an_intake_case_stops_after_the_gate() {
    let lab = Lab::new();
    let turns = json!([{"from": "door", "text": "Done."}]);
    let case = |id: &str, addressed: bool| json!({"id": id, "turns": turns, "text": "and again", "addressed": addressed});
    for answer in ["addressed", "unsure", "addressed", "silent"] {
        lab.calls("intake", json!({"answer": answer, "reason": "So it reads."}));
    }
    let ran =
        lab.eval(&[case("a", true), case("b", true), case("c", false), case("d", false)], &["--baseline"]);
    assert_eq!(
        each(&ran, "/score"),
        ["rightly_answered", "wrongly_silent", "wrongly_answered", "rightly_silent"]
    );
    assert_eq!((lab.asked().len(), ran.code), (4, 0));
}

#[test]
fn cases_are_chosen_by_kind_and_by_a_seed() {
    let lab = Lab::new();
    let cases: Vec<_> = (0..20).map(|n| chatter(&format!("c{n}"))).chain([scale("s")]).collect();
    let drawn = |seed| {
        lab.declines().declines().declines();
        each(&lab.eval(&cases, &["--kind", "Chatter", "--sample", "3", "--seed", seed, "--jobs", "3"]), "/id")
    };
    let first = drawn("1");
    assert_eq!((first.len(), &first), (3, &drawn("1")));
    assert_ne!(first, drawn("2"));
    assert!(lab.eval(&cases, &["--id", "c99"]).err.contains("no case has the id `c99`"));
}

#[test]
fn peoples_text_stays_text_in_the_report() {
    let lab = Lab::new();
    let mut case = scale("<i>");
    (case["kind"], case["text"]) = (json!("\"><b>"), json!("<script>alert(1)</script> {{ 6 * 7 }}"));
    lab.declines();
    lab.eval(&[case], &["--report", "page.html"]);
    let page = lab.folder.read("page.html");
    assert!(page.contains("&lt;script&gt;alert(1)") && page.contains("{{ 6 * 7 }}"), "{page}");
    assert!(["<script", "<b>", "<i>", "src=", "href="].iter().all(|markup| !page.contains(markup)));
}

#[test]
fn the_starters_cases_fit_its_catalogue() {
    let ran = Lab::new().eval_text(include_str!("../../../starters/operations.cases.jsonl"), &[]);
    assert_eq!(each(&ran, "/score"), ["outage"; 10], "each reaches the model");
    assert!(!ran.err.contains("cases.jsonl:"), "{}", ran.err);
}

#[test]
fn without_a_model_there_is_nothing_to_measure() {
    let folder = Folder::new();
    folder.write("usher.toml", "");
    for command in [&["eval", "cases.jsonl"][..], &["replay"]] {
        let ran = folder.usher(command);
        assert_eq!((ran.code, ran.err.lines().last()), (2, Some("usher.toml has no [model] to ask")));
    }
}

#[test]
fn recorded_requests_replay_under_a_candidate_and_export_as_cases() {
    let lab = Lab::new();
    let file = lab.folder.read("usher.toml") + "\n[roles.all]\nmembers = ['local:*']\nallow = ['*:*']";
    lab.folder.write("usher.toml", &file);
    lab.folder.write("candidate.toml", &file.replace("scripted", "candidate"));
    assert_eq!(lab.folder.usher(&["run", "help"]).code, 0);
    lab.binds("service_scale", replicas(4));
    assert!(
        lab.folder.usher(&["ask", "api needs 4 replicas, <b>not</b> 2"]).out.contains("service scale api")
    );

    lab.binds("service_scale", replicas(2));
    let replay = || lab.folder.usher(&["--config", "candidate.toml", "replay", "--continue", "--json"]);
    let ran = replay();
    assert_eq!(each(&ran, "/changes/0/now/input"), [replicas(2)], "{ran:#?}");
    assert_eq!(
        (each(&ran, "/skipped"), &lab.asked().pop().unwrap()["model"]),
        (vec![json!(1)], &json!("candidate"))
    );
    assert!(lab.folder.read(".usher/replay.html").contains("4 replicas, &lt;b&gt;not"));
    assert_eq!(each(&replay(), "/replayed"), [0]);

    let exported = lab.folder.usher(&["replay", "--export"]);
    lab.binds("service_scale", replicas(4));
    assert_eq!(each(&lab.eval_text(&exported.out, &[]), "/score"), ["right_action"]);
}
