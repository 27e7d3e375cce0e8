//! How many right answers the door's own rules lose, measured with a model that always gives the label.

use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use serde_json::{Value, json};
use usher_adapters::model::Model;
use usher_core::catalogue::tool_name;
use usher_core::config::Config;
use usher_core::log::DecisionKind;
use usher_core::model::{Completion, Prompt, Purpose, ToolCall, Trouble};
use usher_eval::cases::CaseFile;
use usher_eval::{Evaluator, Until};

struct Labeller {
    tool: String,
    arguments: Value,
}

#[async_trait]
impl Model for Labeller {
    async fn answer(&self, prompt: &Prompt) -> Result<Completion, Trouble> {
        let (name, arguments) = match prompt.caller {
            Purpose::Verifier => ("verify", &json!({"agrees": true, "reason": "It is the label."})),
            _ => (self.tool.as_str(), &self.arguments),
        };
        let calls = vec![ToolCall { id: "1".into(), name: name.into(), arguments: arguments.to_string() }];
        Ok(Completion { calls, ..Completion::default() })
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Answers {
    /// The input, and the words in the case's `said`.
    Cited,
    InputAlone,
}

/// The ids of the cases that are lost. Each must have ended in a question, and each other one after two calls.
async fn lost(catalogue: &str, cases: &str, answers: Answers) -> Vec<String> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("cases");
    let text = |name| std::fs::read_to_string(folder.join(name)).unwrap();
    let config = Arc::new(Config::check(&text(catalogue)).unwrap().0);
    let (read, mut lost) = (CaseFile::read(&folder.join(cases), &config).unwrap().cases, Vec::new());
    assert_eq!(read.len(), text(cases).lines().count());
    for (case, line) in read.iter().zip(text(cases).lines()) {
        let written: Value = serde_json::from_str(line).unwrap();
        let Some(command) = written["accept"][0]["command"].as_str() else { continue };
        let mut arguments = written["accept"][0]["input"].clone();
        if let Some(said) = written.get("said").filter(|_| answers == Answers::Cited) {
            arguments["said"] = said.clone();
        }
        let model = &Labeller { tool: tool_name(command), arguments };
        let decided =
            Evaluator { config: &config, model }.decide(&case.brief, &case.lookups, Until::Decision).await;
        if decided.got.is_some() {
            assert!(case.accepts(decided.got.as_ref()), "{}: {:?}", case.id, decided.got);
            assert_eq!(decided.attempts.len(), 2, "{}", case.id);
        } else {
            assert_eq!(decided.decision.unwrap().kind, DecisionKind::Question, "{}", case.id);
            lost.push(case.id.clone());
        }
    }
    lost
}

#[tokio::test]
async fn a_model_that_cites_loses_only_totals_that_nothing_showed() {
    assert_eq!(lost("office.toml", "office.jsonl", Answers::Cited).await, ["office-29", "office-30"]);
}

#[tokio::test]
async fn a_model_that_gives_the_input_alone_also_loses_what_only_a_citation_could_carry() {
    let cited = [5, 6, 12, 13, 14, 15, 22, 25, 29, 30].map(|number| format!("office-{number:02}"));
    assert_eq!(lost("office.toml", "office.jsonl", Answers::InputAlone).await, cited);
}

#[tokio::test]
async fn plain_requests_and_follow_ups_lose_nothing() {
    assert_eq!(lost("shop.toml", "shop.jsonl", Answers::InputAlone).await, [""; 0]);
    assert_eq!(lost("office.toml", "verdicts.jsonl", Answers::InputAlone).await, [""; 0]);
}
