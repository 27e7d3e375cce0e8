//! Takes every case through the door, or through the baseline.

use std::collections::HashSet;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use async_trait::async_trait;
use futures::{StreamExt, stream};
use serde::Serialize;
use usher_adapters::model::Model;
use usher_core::catalogue::{tool_name, tools};
use usher_core::model::{Completion, ModelResponse, Prompt, Purpose, ToolCall, Trouble};

use super::answers::Answers;
use super::case::Case;
use super::score::{Expected, Score};
use crate::{BoundCommand, Evaluation, Evaluator, Until};

/// A first answer that takes more than this share of its time was slowed by a cold cache.
const COLD_SHARE: u32 = 4;

#[derive(Clone, Copy, strum::Display)]
pub enum Side {
    Door,
    Baseline { max_output: u32 },
}

#[derive(Serialize)]
pub struct Scored {
    pub score: Score,
    #[serde(flatten)]
    pub evaluation: Evaluation,
}

pub struct Run<'a> {
    pub cases: &'a [Case],
    pub model: &'a dyn Model,
    pub answers: &'a Answers,
    pub jobs: usize,
    pub warm_up: Duration,
}

impl Run<'_> {
    /// `finished` is told of each case by its position, in the cases' order.
    pub async fn side(
        &self,
        side: Side,
        finished: impl Fn(usize, &Scored) -> std::io::Result<()>,
    ) -> std::io::Result<Vec<Scored>> {
        let warmed = &Mutex::default();
        let asked = stream::iter(self.cases).map(|case| Asking { run: self, case, warmed }.scored(side));
        let (mut asked, mut all) = (asked.buffered(self.jobs), Vec::new());
        while let Some(scored) = asked.next().await {
            finished(all.len(), &scored)?;
            all.push(scored);
        }
        Ok(all)
    }
}

/// The model as one case meets it: warmed up, and with the answers of an earlier run.
struct Asking<'a> {
    run: &'a Run<'a>,
    case: &'a Case,
    warmed: &'a Mutex<HashSet<Purpose>>,
}

impl Asking<'_> {
    async fn scored(self, side: Side) -> Scored {
        let Case { config, brief, lookups, expected, .. } = self.case;
        let evaluator = Evaluator { config, model: &self };
        let evaluation = match (side, matches!(expected, Expected::Addressed(_))) {
            (Side::Door, true) => evaluator.decide(brief, lookups, Until::Gate).await,
            (Side::Door, false) => evaluator.decide(brief, lookups, Until::Decision).await,
            (Side::Baseline { .. }, is_intake) if is_intake || self.case.proposed.is_some() => {
                return Scored { score: Score::Skipped, evaluation: Evaluation::default() };
            }
            (Side::Baseline { max_output }, _) => evaluator.call_plainly(brief, max_output).await,
        };
        Scored { score: self.case.score(&evaluation), evaluation }
    }

    /// A caller's first prompt may take longer. If it does, it only served to fill the cache.
    async fn hear_warm(&self, prompt: &Prompt) -> ModelResponse {
        let Run { model, warm_up, .. } = self.run;
        let is_first = self.warmed.lock().unwrap_or_else(PoisonError::into_inner).insert(prompt.caller);
        if is_first && !warm_up.is_zero() {
            let patient = Prompt { timeout: prompt.timeout.saturating_add(*warm_up), ..prompt.clone() };
            let heard = model.hear(&patient).await;
            if heard.answer.is_err() || heard.latency < prompt.timeout / COLD_SHARE {
                return heard;
            }
        }
        model.hear(prompt).await
    }
}

#[async_trait]
impl Model for Asking<'_> {
    async fn answer(&self, prompt: &Prompt) -> Result<Completion, Trouble> {
        self.hear(prompt).await.answer
    }

    async fn hear(&self, prompt: &Prompt) -> ModelResponse {
        if let Some(proposed) = self.case.proposed.as_ref().filter(|_| prompt.caller == Purpose::Operator) {
            return proposing(proposed, prompt);
        }
        let key = Answers::key(self.case, prompt);
        if let Some(heard) = self.run.answers.recall(&key) {
            return heard;
        }
        let heard = self.hear_warm(prompt).await;
        self.run.answers.keep(key, &heard);
        heard
    }
}

/// An operator that makes this call, and gives up if it is sent back.
fn proposing(proposed: &BoundCommand, prompt: &Prompt) -> ModelResponse {
    let (name, arguments) = match prompt.exchanges[..] {
        [] => (tool_name(proposed.command.as_str()), serde_json::json!(proposed.input)),
        _ => (tools::DECLINE.to_owned(), serde_json::json!({"reason": "The proposed call was sent back."})),
    };
    let calls = vec![ToolCall { id: "proposed".into(), name, arguments: arguments.to_string() }];
    ModelResponse { answer: Ok(Completion { calls, ..Completion::default() }), latency: Duration::ZERO }
}
