//! Settings that a server turns out to refuse. No list says which model takes what, so the door
//! reads the server's complaint and asks again without the setting.

use reqwest::StatusCode;
use usher_core::config::ModelConfig;
use usher_core::model::{Format, Prompt};

/// A setting that is given up or changed when a server refuses it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Concession {
    Unforced,
    OtherTokenLimit,
    NoReasoning,
    /// OpenAI's newest models take tools only through its Responses API.
    ResponsesApi,
    /// Older models have no effort to set.
    NoEffort,
    NoParallelSetting,
    NoCachePoints,
    ObjectRoot,
    /// Claude signs its thinking for one list of tools, and a search changes that list.
    NoThinking,
    /// Some models take no schema, and Claude limits its optional and union fields. The prompt
    /// describes the answer too.
    NoSchema,
}

/// The words in an error that call for a concession. The first that fits is tried first.
pub type Complaints = &'static [(&'static str, Concession)];

impl Concession {
    pub fn answers(self, status: StatusCode) -> bool {
        match status.as_u16() {
            400 | 422 => true,
            // Bedrock takes a cache point on a model without a cache for a lack of permission.
            403 => self == Self::NoCachePoints,
            404 => self == Self::ResponsesApi,
            _ => false,
        }
    }

    /// Whether later calls should make it without being refused first.
    pub fn lasts(self, complaint: &str) -> bool {
        let names = |words: &[&str]| words.iter().any(|word| complaint.to_lowercase().contains(word));
        match self {
            Self::Unforced => names(&["tool"]),
            Self::NoEffort => names(&["effort", "output_config", "outputconfig"]),
            // A schema that was too large says nothing of the next one.
            Self::NoSchema => names(&["extra inputs", "support the outputconfig"]),
            Self::NoThinking => false,
            Self::OtherTokenLimit
            | Self::NoReasoning
            | Self::ResponsesApi
            | Self::NoParallelSetting
            | Self::NoCachePoints
            | Self::ObjectRoot => true,
        }
    }
}

#[derive(Clone, Copy)]
pub struct Asking<'a> {
    pub config: &'a ModelConfig,
    pub prompt: &'a Prompt,
    pub conceded: &'a [Concession],
}

impl Asking<'_> {
    pub fn concedes(&self, concession: Concession) -> bool {
        self.conceded.contains(&concession)
    }

    /// A sentence may hold several orders.
    pub fn takes_several_calls(&self) -> bool {
        self.prompt.caller == usher_core::model::Purpose::Operator
    }

    pub fn is_forced(&self) -> bool {
        matches!(self.prompt.format, Format::Tools { forced: true, .. })
            && !self.concedes(Concession::Unforced)
    }

    /// Thinking counts against the output limit and the deadline, and choosing a command needs little.
    pub fn effort(&self) -> Option<&'static str> {
        (!self.concedes(Concession::NoEffort)).then_some("low")
    }

    /// The examples and the request, as roles with their text.
    pub fn opening(&self) -> impl Iterator<Item = (&'static str, &str)> {
        let examples = self
            .prompt
            .examples
            .iter()
            .flat_map(|example| [("user", example.request.as_str()), ("assistant", &example.answer)]);
        examples.chain([("user", self.prompt.request.as_str())])
    }
}
