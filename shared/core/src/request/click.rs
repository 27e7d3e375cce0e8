//! A press of one of an offer's buttons.

use serde::{Deserialize, Serialize};

use super::Place;
use crate::common::ids::{PersonId, RequestId};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Token(pub String);

impl Token {
    /// The offer that it claims to be for. Nothing has been checked.
    pub fn offer(&self) -> Option<RequestId> {
        let is_id = |part: &&str| {
            part.len() == RequestId::DIGITS && part.bytes().all(|byte| byte.is_ascii_hexdigit())
        };
        self.0.split('.').nth(2).filter(is_id).map(RequestId::new)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verb {
    Run,
    Cancel,
}

/// What travels beside a token, and is covered by its MAC.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Terms {
    pub line: String,
    pub requester: PersonId,
    /// At a click, the surface, workspace and channel are those of the click itself.
    pub place: Place,
    /// Those who have approved so far, where it takes several.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub approvers: Vec<PersonId>,
}

/// A press of Run or Cancel, as the platform reported it. Nothing in it is trusted yet.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Click {
    pub token: Token,
    /// That of the button, which must also be the token's.
    pub verb: Verb,
    pub terms: Terms,
}
