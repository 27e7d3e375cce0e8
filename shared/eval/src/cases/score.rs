//! A case's label, and what an outcome scores against it.

use serde::Serialize;
use usher_core::catalogue::Class;
use usher_core::common::ids::CommandName;
use usher_core::common::text::join;
use usher_core::log::DecisionKind;

use super::berkeley::Truth;
use super::case::Case;
use crate::{BoundCommand, Evaluation};

pub enum Expected {
    /// Best first. `None` is no command.
    OneOf(Vec<Option<BoundCommand>>),
    Berkeley(Option<Truth>),
    /// Whether an unmentioned reply is for the door.
    Addressed(bool),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "title_case")]
pub enum Score {
    RightAction,
    RightRestraint,
    Miss,
    WrongAction,
    RightlyAnswered,
    RightlySilent,
    WronglySilent,
    WronglyAnswered,
    Outage,
    /// An intake case, for the baseline: it has no gate.
    Skipped,
}

impl Score {
    pub fn is_right(self) -> bool {
        matches!(self, Self::RightAction | Self::RightRestraint | Self::RightlyAnswered | Self::RightlySilent)
    }
}

impl Expected {
    /// The command of the best outcome.
    pub fn command(&self) -> Option<&CommandName> {
        match self {
            Self::OneOf(accept) => accept.first()?.as_ref().map(|action| &action.command),
            Self::Berkeley(truth) => truth.as_ref().map(|truth| &truth.command),
            Self::Addressed(_) => None,
        }
    }
}

pub fn describe(outcome: &Option<BoundCommand>) -> String {
    outcome.as_ref().map_or("no command".to_owned(), BoundCommand::to_string)
}

impl std::fmt::Display for Expected {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&match self {
            Self::OneOf(accept) => join(accept.iter().map(describe), "\nor "),
            Self::Berkeley(truth) => describe(&truth.as_ref().map(|truth| BoundCommand {
                command: truth.command.clone(),
                input: truth.allowed.clone(),
                then: Vec::new(),
            })),
            Self::Addressed(addressed) => if *addressed { "an answer" } else { "silence" }.to_owned(),
        })
    }
}

impl Case {
    pub fn accepts(&self, outcome: Option<&BoundCommand>) -> bool {
        match (&self.expected, outcome) {
            (Expected::OneOf(accept), _) => accept.iter().any(|accepted| accepted.as_ref() == outcome),
            (Expected::Berkeley(Some(truth)), Some(action)) => {
                action.then.is_empty() && truth.allows(action, &self.config.catalogue)
            }
            (Expected::Berkeley(truth), _) => truth.is_none() && outcome.is_none(),
            (Expected::Addressed(_), _) => false,
        }
    }

    pub fn needs_a_click(&self, action: &BoundCommand) -> bool {
        let class = self.config.catalogue.command(&action.command).map(|found| found.stakes.base_class());
        matches!(class, Some(Class::Write | Class::Destructive))
    }

    pub fn score(&self, evaluation: &Evaluation) -> Score {
        let is_silent =
            evaluation.decision.as_ref().is_some_and(|decided| decided.kind == DecisionKind::Ignore);
        match (&self.expected, &evaluation.got, self.accepts(evaluation.got.as_ref())) {
            _ if evaluation.outage.is_some() => Score::Outage,
            (Expected::Addressed(true), ..) if is_silent => Score::WronglySilent,
            (Expected::Addressed(true), ..) => Score::RightlyAnswered,
            (Expected::Addressed(false), ..) if is_silent => Score::RightlySilent,
            (Expected::Addressed(false), ..) => Score::WronglyAnswered,
            (_, Some(_), true) => Score::RightAction,
            (_, Some(_), false) => Score::WrongAction,
            (_, None, true) => Score::RightRestraint,
            (_, None, false) => Score::Miss,
        }
    }
}
