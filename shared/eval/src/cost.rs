//! What evaluations spend, and how much of that a provider could have cached.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use usher_core::log::Attempt;
use usher_core::model::{Format, Prompt, Purpose};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cost {
    pub calls: u64,
    /// The cached tokens included.
    pub input_tokens: u64,
    pub cached_tokens: u64,
    pub output_tokens: u64,
    pub latency_ms: u64,
}

impl Cost {
    pub fn of(attempts: &[Attempt]) -> Self {
        let mut cost = Self::default();
        cost.add(attempts);
        cost
    }

    pub fn add(&mut self, attempts: &[Attempt]) {
        for Attempt { usage, latency_ms, .. } in attempts {
            self.calls += 1;
            self.input_tokens += u64::from(usage.input);
            self.cached_tokens += u64::from(usage.cached);
            self.output_tokens += u64::from(usage.output);
            self.latency_ms += latency_ms;
        }
    }

    pub fn tokens(&self) -> u64 {
        self.input_tokens + self.output_tokens
    }
}

/// For each caller, the text that all of its prompts start with.
#[derive(Clone, Debug, Default)]
pub struct Prefixes(HashMap<Purpose, Prefix>);

#[derive(Clone, Debug)]
struct Prefix {
    common: Vec<u8>,
    prompts: usize,
    bytes: usize,
}

impl Prefixes {
    /// A response's schema is left out: some servers never show it to the model.
    pub fn add(&mut self, prompt: &Prompt) {
        let mut fixed = prompt.system.clone();
        if let Format::Tools { tools, .. } = &prompt.format {
            fixed
                .extend(tools.iter().map(|tool| format!("{}{}{}", tool.name, tool.description, tool.schema)));
        }
        fixed.extend(prompt.examples.iter().flat_map(|example| [&*example.request, &*example.answer]));
        let exchanges = prompt.exchanges.iter().map(|exchange| {
            let calls = exchange.answer.calls.iter().map(|call| call.name.len() + call.arguments.len());
            exchange.answer.text.len() + calls.sum::<usize>() + exchange.feedback.len()
        });
        let bytes = fixed.len() + prompt.request.len() + exchanges.sum::<usize>();
        self.narrow(prompt.caller, &Prefix { common: fixed.into_bytes(), prompts: 1, bytes });
    }

    pub fn merge(&mut self, other: &Self) {
        other.0.iter().for_each(|(caller, prefix)| self.narrow(*caller, prefix));
    }

    fn narrow(&mut self, caller: Purpose, with: &Prefix) {
        let narrow = |known: &mut Prefix| {
            let shared = known.common.iter().zip(&with.common).take_while(|(a, b)| a == b).count();
            known.common.truncate(shared);
            known.prompts += with.prompts;
            known.bytes += with.bytes;
        };
        self.0.entry(caller).and_modify(narrow).or_insert_with(|| with.clone());
    }

    /// The bytes that were sent in a common prefix, and all bytes sent.
    pub fn common_and_all(&self) -> (u64, u64) {
        self.0.values().fold((0, 0), |(common, all), prefix| {
            (common + (prefix.common.len() * prefix.prompts) as u64, all + prefix.bytes as u64)
        })
    }
}
