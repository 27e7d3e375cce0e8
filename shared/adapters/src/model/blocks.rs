//! What Anthropic's and Bedrock's answers have in common: a list of blocks, and three counts of input.

use serde_json::Value;
use usher_core::model::{Completion, ToolCall, Usage};

use super::concession::{Asking, Complaints, Concession};
use super::remote::{count, string};

pub const COMPLAINTS: Complaints = &[
    ("bound to a different conversation", Concession::NoThinking),
    ("effort", Concession::NoEffort),
    ("output_config.format", Concession::NoSchema),
    ("chema", Concession::NoSchema),
    ("grammar", Concession::NoSchema),
    // The effort and the schema share this field, and the complaint may not say which is at fault.
    ("output_config", Concession::NoEffort),
    ("outputConfig", Concession::NoEffort),
    ("output_config", Concession::NoSchema),
    ("outputConfig", Concession::NoSchema),
];

/// An earlier answer's blocks, to be sent back.
pub fn said(answer: &Completion, asking: &Asking) -> Vec<Value> {
    let is_thinking = |block: &Value| {
        matches!(block["type"].as_str(), Some("thinking" | "redacted_thinking"))
            || block.get("reasoningContent").is_some()
    };
    let blocks = answer.native.as_array().into_iter().flatten();
    blocks.filter(|block| !(asking.concedes(Concession::NoThinking) && is_thinking(block))).cloned().collect()
}

/// `counts` are the tokens read afresh, written to the cache, read from it, and put out.
pub fn answer(
    blocks: &[Value],
    calls: Vec<ToolCall>,
    stop_reason: &Value,
    counts: [&Value; 4],
) -> Completion {
    let [fresh, written, cached, output] = counts.map(count);
    let is_blank = |block: &&Value| block["text"].as_str().is_some_and(|text| text.trim().is_empty());
    Completion {
        text: blocks.iter().map(|block| string(&block["text"])).collect(),
        calls,
        cut_off: !matches!(stop_reason.as_str(), None | Some("end_turn" | "tool_use" | "stop_sequence")),
        refused: matches!(
            stop_reason.as_str(),
            Some("refusal" | "guardrail_intervened" | "content_filtered")
        ),
        // Thinking blocks are signed, so the turn goes back whole. Only blank text is refused there.
        native: blocks.iter().filter(|block| !is_blank(block)).cloned().collect(),
        usage: Usage { input: fresh.saturating_add(written).saturating_add(cached), cached, output },
    }
}
