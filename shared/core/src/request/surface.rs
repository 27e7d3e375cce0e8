//! The ways in, and what each chat platform can do. No rule of the door names a platform or a platform's limit.

use serde::{Deserialize, Serialize};
use strum::{Display, VariantArray};

#[derive(Clone, Copy, Debug, Display, PartialEq, Eq, Hash, Serialize, Deserialize, VariantArray)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Surface {
    Slack,
    Discord,
    Teams,
    /// The playground and the demo's terminal chat.
    Local,
    Cli,
    Http,
    Mcp,
}

pub struct Abilities {
    /// What a role's `members` writes before the id of one of its groups.
    pub groups: Option<&'static str>,
    pub ids: Ids,
    pub hears: Hears,
    pub threads: Threads,
    pub tables: Tables,
    /// Of one part of a reply. A longer one becomes a preview and a file.
    pub part_chars: usize,
    pub buttons: ButtonSizes,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ids {
    /// Letters and digits, whose case matters.
    Plain,
    /// People and groups have a directory's GUIDs, in either case, and a channel's id holds an `@`.
    Directory,
}

#[derive(Clone, Copy)]
pub enum Hears {
    Messages,
    /// But where it was called by its slash command, it may not be in the channel.
    MessagesAndSlash,
    SlashOnly,
}

/// How the door can open a thread of its own.
#[derive(Clone, Copy)]
pub enum Threads {
    /// Any message of a channel starts one.
    UnderMessage,
    /// It may give one any name.
    Named,
}

#[derive(Clone, Copy)]
pub enum Tables {
    /// As fixed-width text of at most this many characters.
    Text(usize),
    /// It lays out rows and cells itself.
    Grid,
}

#[derive(Clone, Copy)]
pub struct ButtonSizes {
    pub per_message: usize,
    pub label_chars: usize,
    /// Of an offer's line, as a JSON string.
    pub line_bytes: usize,
    pub token_chars: usize,
}

const ANY_SIZE: ButtonSizes = ButtonSizes {
    per_message: usize::MAX,
    label_chars: usize::MAX,
    line_bytes: usize::MAX,
    token_chars: usize::MAX,
};

/// What every platform shows of one part of a reply.
pub const PART_CHARS: usize = 2_800;

const LOCAL: Abilities = Abilities {
    groups: None,
    ids: Ids::Plain,
    hears: Hears::Messages,
    threads: Threads::Named,
    tables: Tables::Text(PART_CHARS),
    part_chars: PART_CHARS,
    buttons: ANY_SIZE,
};

/// A section has 3,000 characters, and a button's value 2,000 for the line and all else.
const SLACK: Abilities = Abilities {
    groups: Some("slack-group"),
    hears: Hears::MessagesAndSlash,
    threads: Threads::UnderMessage,
    buttons: ButtonSizes { per_message: 25, label_chars: 75, line_bytes: 1_500, ..ANY_SIZE },
    ..LOCAL
};

/// Past 2,000 characters a message becomes an embed, which is too narrow for a table.
const DISCORD: Abilities = Abilities {
    groups: Some("discord-role"),
    hears: Hears::SlashOnly,
    threads: Threads::UnderMessage,
    tables: Tables::Text(1_700),
    buttons: ButtonSizes { per_message: 5, label_chars: 80, line_bytes: 1_500, token_chars: 100 },
    ..LOCAL
};

/// A card shows six buttons, and one of them may unfold a file.
const TEAMS: Abilities = Abilities {
    groups: Some("teams-group"),
    ids: Ids::Directory,
    threads: Threads::UnderMessage,
    tables: Tables::Grid,
    buttons: ButtonSizes { per_message: 5, line_bytes: 1_500, ..ANY_SIZE },
    ..LOCAL
};

impl Surface {
    /// Nothing for a surface that is no chat.
    pub const fn abilities(self) -> Option<&'static Abilities> {
        match self {
            Self::Slack => Some(&SLACK),
            Self::Discord => Some(&DISCORD),
            Self::Teams => Some(&TEAMS),
            Self::Local => Some(&LOCAL),
            Self::Cli | Self::Http | Self::Mcp => None,
        }
    }

    pub fn is_chat(self) -> bool {
        self.abilities().is_some()
    }

    pub fn chats() -> impl Iterator<Item = (Self, &'static Abilities)> {
        Self::VARIANTS.iter().filter_map(|surface| Some((*surface, surface.abilities()?)))
    }
}

/// What fits on every platform. Questions and offers keep to it, so a request is decided alike wherever it is made.
pub const BUTTONS: ButtonSizes = {
    const fn least(one: usize, other: usize) -> usize {
        if one < other { one } else { other }
    }
    let (mut all, mut rest) = (ANY_SIZE, Surface::VARIANTS);
    while let [surface, others @ ..] = rest {
        if let Some(Abilities { buttons, .. }) = surface.abilities() {
            all.per_message = least(all.per_message, buttons.per_message);
            all.label_chars = least(all.label_chars, buttons.label_chars);
            all.line_bytes = least(all.line_bytes, buttons.line_bytes);
            all.token_chars = least(all.token_chars, buttons.token_chars);
        }
        rest = others;
    }
    all
};
