//! Asks the operator which words a read's value came from, when it has put them into the parameter's form.
//!
//! A small model gives such a value but leaves out `said`, and asked to call again it changes the value.
//! So the call is kept, and a schema allows only the missing words. Those are then checked like any others.

use indexmap::IndexSet;
use serde::{Deserialize, Serialize};
use serde_json::{Map, json};

use super::prompts::closed_object;
use super::prompts::operator::Choice;
use super::provenance::{Doubt, is_rewordable};
use crate::catalogue::{Catalogue, Input};
use crate::common::ids::CommandName;
use crate::common::text::join;
use crate::model::{Completion, Format, Violation};
use crate::request::thread::Relation;

/// Of a request. Past this there would be too many phrases to choose from.
const MAX_WORDS: usize = 80;
const MAX_PHRASE_WORDS: usize = 4;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Citing {
    command: CommandName,
    input: Input,
    cited: Input,
    relation: Relation,
    params: Vec<String>,
}

impl Citing {
    /// Nothing if no doubt is about such a value.
    pub fn of(choice: &Choice, doubts: &[Doubt], request: &str) -> Option<Self> {
        let Choice { command, input, cited, relation } = choice;
        let is_in_a_form = |doubt: &&Doubt| {
            let param = command.param(&doubt.param).filter(|_| doubt.guess.is_some());
            param.is_some_and(|param| param.shows_a_form() && is_rewordable(command, param))
        };
        let params: Vec<_> = doubts.iter().filter(is_in_a_form).map(|doubt| doubt.param.clone()).collect();
        (!params.is_empty() && request.split_whitespace().count() <= MAX_WORDS).then(|| Self {
            command: command.name.clone(),
            input: input.clone(),
            cited: cited.clone(),
            relation: *relation,
            params,
        })
    }

    pub fn violation(&self) -> Violation {
        Violation::Uncited(join(&self.params, " and "))
    }

    pub fn format(&self, request: &str) -> Format {
        let words: Vec<_> = request.split_whitespace().collect();
        let phrase = |words: &[&str]| words.join(" ").trim_matches(|c: char| !c.is_alphanumeric()).to_owned();
        let phrases = (1..=MAX_PHRASE_WORDS).flat_map(|length| words.windows(length)).map(phrase);
        // Hosted providers take no quotation mark in an enum.
        let choices: IndexSet<_> = phrases.filter(|it| !it.contains('"')).chain([String::new()]).collect();
        let field = |name: &String| (name.clone(), json!({"type": "string", "enum": choices}));
        let fields: Map<_, _> = self.params.iter().map(field).collect();
        Format::Schema { name: "said".into(), schema: closed_object(fields.into()) }
    }

    /// The first call, with the words that the answer gives.
    pub fn completed<'c>(self, catalogue: &'c Catalogue, answer: &Completion) -> Option<Choice<'c>> {
        let Self { command, input, mut cited, relation, .. } = self;
        cited.extend(serde_json::from_str::<Input>(&answer.text).ok()?);
        Some(Choice { command: catalogue.command(&command)?, input, cited, relation })
    }
}
