//! Whom a role names.

use serde::{Deserialize, Serialize};

use super::{Abilities, Ids, Surface};
use crate::common::ids::{GroupId, PersonId};

/// Those who ask without being in a chat, and so cannot click.
const PROGRAMS: &[&str] = &["client", "trigger"];
const EVERYONE: &str = "*";

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub enum Member {
    Person(PersonId),
    Group(GroupId),
    /// Every full member of a realm, as in `slack:*`.
    Everyone(String),
}

impl Member {
    /// All that may stand before the colon.
    pub fn prefixes() -> Vec<String> {
        let groups = Surface::chats().filter_map(|(_, abilities)| abilities.groups);
        let people = Surface::chats().map(|(surface, _)| surface.to_string());
        people.chain(PROGRAMS.iter().copied().chain(groups).map(str::to_owned)).collect()
    }

    /// Nothing for a text that can name nobody.
    pub fn parse(text: &str) -> Option<Self> {
        let (prefix, id) = text.split_once(':')?;
        let is_id = !id.is_empty() && id.trim() == id && !id.contains(['*', '@', '#']);
        let chat = chat_of(prefix);
        let member = match chat {
            Some((_, Abilities { ids: Ids::Directory, .. })) => Self::from(text.to_lowercase()),
            _ => Self::from(text.to_owned()),
        };
        let is_known = chat.is_some() || PROGRAMS.contains(&prefix);
        (is_known && (is_id || matches!(member, Self::Everyone(_)))).then_some(member)
    }

    /// Where they chat. A program does not.
    pub fn surface(&self) -> Option<Surface> {
        let prefix = match self {
            Self::Person(person) => person.realm(),
            Self::Group(group) => group.kind(),
            Self::Everyone(realm) => realm,
        };
        chat_of(prefix).map(|(surface, _)| surface)
    }

    pub fn person(&self) -> Option<&PersonId> {
        if let Self::Person(person) = self { Some(person) } else { None }
    }
}

fn chat_of(prefix: &str) -> Option<(Surface, &'static Abilities)> {
    Surface::chats()
        .find(|(surface, abilities)| surface.to_string() == prefix || abilities.groups == Some(prefix))
}

impl From<String> for Member {
    fn from(text: String) -> Self {
        let (prefix, id) = text.split_once(':').unwrap_or_default();
        if Surface::chats().any(|(_, abilities)| abilities.groups == Some(prefix)) {
            Self::Group(GroupId::new(text))
        } else if id == EVERYONE {
            Self::Everyone(prefix.to_owned())
        } else {
            Self::Person(PersonId::new(text))
        }
    }
}

impl From<Member> for String {
    fn from(member: Member) -> Self {
        member.to_string()
    }
}

impl std::fmt::Display for Member {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Person(person) => person.fmt(f),
            Self::Group(group) => group.fmt(f),
            Self::Everyone(realm) => write!(f, "{realm}:{EVERYONE}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_member_is_written_and_stored_as_it_was_read() {
        for text in ["slack:U1", "slack-group:S1", "discord:*", "client:ci", "local:Sam"] {
            let member = Member::parse(text).unwrap();
            assert_eq!(serde_json::json!(member), text);
            assert_eq!(serde_json::from_value::<Member>(text.into()).unwrap(), member);
        }
        for text in ["U1", "slack:", "slack: U1", "slack:@ana", "slack-group:*", "cli:sam", "irc:sam"] {
            assert_eq!(Member::parse(text), None, "{text}");
        }
    }
}
