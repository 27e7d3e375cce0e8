//! One labelled request, as it is written and as the door meets it.

use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use usher_core::catalogue::{Catalogue, Command, Input, line};
use usher_core::common::ids::{AgentName, CommandName, PersonId, RequestId, RunId};
use usher_core::common::limits::MAX_TURNS;
use usher_core::common::text::bare;
use usher_core::common::time::{LocalTime, Zone};
use usher_core::config::Config;
use usher_core::log::Lookup;
use usher_core::request::thread::{
    Author, Checkpoint, Context, IntakeMode, OpenOffer, OpenQuestion, Owner, Recalled, Turn, Unfinished,
};
use usher_core::request::{Brief, Entrance};

use super::score::Expected;
use crate::BoundCommand;

/// For a case that names no time: Wednesday 2027-01-13 at 10:00 UTC. The real time would change every
/// prompt, and no kept answer could be used again.
const DEFAULT_NOW: i64 = 1_799_834_400;

pub struct Case {
    pub id: String,
    pub kind: String,
    pub config: Arc<Config>,
    pub brief: Brief,
    pub lookups: Vec<Lookup>,
    pub expected: Expected,
    /// Stands in for the operator's answer, so that only the verifier is asked.
    pub proposed: Option<BoundCommand>,
}

/// A line of a file of cases. Other fields are the author's notes, and are passed over.
#[derive(Default, Serialize, Deserialize)]
pub struct Written {
    pub id: String,
    pub kind: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub turns: Vec<Said>,
    pub text: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub accept: Option<Vec<Option<BoundCommand>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub addressed: Option<bool>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub lookups: Vec<Given>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub checkpoint: Option<Vec<(String, String)>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last: Option<Recalled>,
    /// The lines of the requester's open offers.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub offers: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub proposed: Option<BoundCommand>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub question: Option<Asked>,
    /// The agent whose run, started by the requester, owns the thread.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub running: Option<AgentName>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub now: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timezone: Option<Zone>,
}

#[derive(Serialize, Deserialize)]
pub struct Said {
    pub from: Speaker,
    pub text: String,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Speaker {
    #[serde(alias = "Requester", alias = "REQUESTER")]
    Requester,
    #[serde(alias = "Other", alias = "OTHER")]
    Other,
    #[serde(alias = "Door", alias = "DOOR")]
    Door,
}

/// What a lookup finds.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Given {
    pub command: CommandName,
    #[serde(default)]
    pub input: Input,
    pub result: Value,
    #[serde(default)]
    pub failed: bool,
}

/// The question that the door's last turn leaves open. Without a request, none is open.
#[derive(Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Asked {
    pub request: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub guess: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unfinished: Option<Unfinished>,
}

fn requester() -> PersonId {
    PersonId::on("case", "requester")
}

impl Written {
    pub fn into_case(mut self, config: &Arc<Config>) -> Result<Case, String> {
        let expected = match (self.accept.take(), self.addressed) {
            (Some(accept), _) if accept.is_empty() => {
                return Err("`accept` is empty; write [null] where no command is wanted".into());
            }
            (Some(accept), _) => {
                let complete = |action| completed(action, &config.catalogue);
                Expected::OneOf(accept.into_iter().map(|action| action.map(complete)).collect())
            }
            (None, Some(addressed)) => Expected::Addressed(addressed),
            (None, None) => return Err("it has neither `accept` nor `addressed`".into()),
        };
        self.now = self.now.or(Timestamp::from_second(DEFAULT_NOW).ok());
        self.expecting(expected, config)
    }

    pub fn expecting(self, expected: Expected, config: &Arc<Config>) -> Result<Case, String> {
        if self.text.trim().is_empty() {
            return Err("its text is empty".into());
        }
        let roles = config.policy.roles().iter().map(|role| role.name.clone()).collect();
        let mut brief = Brief::new(requester(), roles, Entrance::Chat, &self.text, self.context(config)?);
        brief.addressed = !matches!(expected, Expected::Addressed(_));
        brief.now = self.now.map(|at| LocalTime {
            at,
            zone: self.timezone.as_ref().unwrap_or(&config.door.timezone).clone(),
        });
        let lookup = |Given { command, input, result, failed }| Lookup {
            command,
            input,
            ok: !failed,
            text: bare(&result),
        };
        Ok(Case {
            id: self.id,
            kind: self.kind.unwrap_or_else(|| "(none)".into()),
            config: config.clone(),
            brief,
            lookups: self.lookups.into_iter().map(lookup).collect(),
            expected,
            proposed: self.proposed,
        })
    }

    fn context(&self, config: &Config) -> Result<Context, String> {
        let turn = |said: &Said| {
            let author = match said.from {
                Speaker::Requester => Author::Person(requester()),
                Speaker::Other => Author::Person(PersonId::on("case", "other")),
                Speaker::Door => Author::Door,
            };
            Turn::new(author, &said.text)
        };
        let recent = &self.turns[self.turns.len().saturating_sub(MAX_TURNS)..];
        let mut context = Context { turns: recent.iter().map(turn).collect(), ..Context::default() };
        match (self.open_question(), context.turns.last_mut()) {
            (Some(question), Some(last)) if last.author == Author::Door => last.question = Some(question),
            (Some(_), _) => return Err("a `question` needs a last turn from the door".into()),
            (None, _) => {}
        }
        context.checkpoint = self.checkpoint(&config.catalogue);
        context.offers = self.offers(&config.catalogue);
        context.owner =
            self.running.clone().map(|agent| Owner { run: RunId::default(), agent, requester: requester() });
        context.settings.intake = Some(IntakeMode::Classify);
        Ok(context)
    }

    fn own_turns(&self) -> impl DoubleEndedIterator<Item = &String> {
        self.turns.iter().filter(|said| said.from == Speaker::Requester).map(|said| &said.text)
    }

    fn open_question(&self) -> Option<OpenQuestion> {
        let asks =
            |last: &Said| last.from == Speaker::Door && last.text.trim_end().ends_with(['?', '？', '؟']);
        let (request, guess) = match &self.question {
            Some(asked) => (asked.request.clone(), asked.guess.clone()),
            None if self.turns.last().is_some_and(asks) => {
                (vec![self.own_turns().next_back()?.clone()], None)
            }
            None => return None,
        };
        (!request.is_empty()).then(|| OpenQuestion {
            id: RequestId::default(),
            to: requester(),
            request,
            guess,
            unfinished: self.question.as_ref().and_then(|asked| asked.unfinished.clone()),
        })
    }

    /// The command that each turn shows: a line that the requester typed, or one in the door's answer to them.
    fn commands<'c>(&self, catalogue: &'c Catalogue) -> Vec<Option<(&'c Command, Input)>> {
        let shown = |(position, said): (usize, &Said)| {
            let answers_them =
                position.checked_sub(1).is_some_and(|at| self.turns[at].from == Speaker::Requester);
            let in_line = |text: &str| {
                let rest = text.strip_prefix("routed: ").or(text.split_once("? ").map(|(_, rest)| rest));
                line::parse(catalogue, rest.unwrap_or(text)).ok()
            };
            let bind = match said.from {
                Speaker::Requester => line::parse(catalogue, &said.text).ok(),
                Speaker::Door if answers_them => said.text.lines().take(2).find_map(in_line),
                Speaker::Door | Speaker::Other => None,
            }?;
            Some((catalogue.command(&bind.command)?, bind.input))
        };
        self.turns.iter().enumerate().map(shown).collect()
    }

    fn checkpoint(&self, catalogue: &Catalogue) -> Checkpoint {
        let mut shown = Checkpoint::default();
        for (command, input) in self.commands(catalogue).into_iter().flatten() {
            command.remember_in(&mut shown, &input);
        }
        match &self.checkpoint {
            Some(targets) => Checkpoint::new(targets.clone(), self.last.clone()),
            None => Checkpoint::new(shown.targets().to_vec(), self.last.clone().or(shown.last().cloned())),
        }
    }

    fn offers(&self, catalogue: &Catalogue) -> Vec<OpenOffer> {
        let is_offer = |last: &Said| last.from == Speaker::Door && last.text.starts_with("Run this");
        let shown =
            self.commands(catalogue).pop().flatten().filter(|_| self.turns.last().is_some_and(is_offer));
        let shown = shown.map(|(command, input)| line::canonical(command, &input));
        let offer = |line: String| OpenOffer {
            id: RequestId::default(),
            command: line::parse(catalogue, &line).map(|bind| bind.command.to_string()).unwrap_or_default(),
            line,
            asked: Timestamp::UNIX_EPOCH,
            expires: Timestamp::MAX,
            message: None,
            relation: Default::default(),
        };
        self.offers.clone().unwrap_or(Vec::from_iter(shown)).into_iter().map(offer).collect()
    }
}

/// A label as the door would bind it, so that one which leaves out a default still matches.
fn completed(action: BoundCommand, catalogue: &Catalogue) -> BoundCommand {
    let bind = catalogue.command(&action.command).and_then(|command| command.bind(action.input.clone()).ok());
    let then = action.then.iter().map(|next| completed(next.clone(), catalogue)).collect();
    BoundCommand { then, ..bind.map_or(action, BoundCommand::from) }
}
