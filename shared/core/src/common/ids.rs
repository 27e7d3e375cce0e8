//! Typed names, so that one kind cannot pass as another.

use serde::{Deserialize, Serialize};

use crate::common::digest::short_digest;

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident,)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name(String);

        impl $name {
            pub fn new(text: impl Into<String>) -> Self {
                Self(text.into())
            }

            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(&self.0)
            }
        }
    )*};
}

ids! {
    AgentName,
    BackendName,
    ChannelId,
    ClientName,
    CommandName,
    /// A digest of a definition, to notice that it changed between two steps.
    Fingerprint,
    /// `slack-group:S123` or `discord-role:123`.
    GroupId,
    MessageId,
    /// `slack:U123`, `discord:123`, `client:ci` or `local:sam`.
    PersonId,
    /// Names a request, and the offer that it may end in.
    RequestId,
    RoleName,
    RunId,
    /// The name under which a secret is stored; never its value.
    SecretName,
    /// An address that a platform has vouched for.
    ServiceUrl,
    ThreadId,
    TriggerName,
    /// A workspace, server or tenant.
    WorkspaceId,
}

impl RequestId {
    pub const DIGITS: usize = 24;

    /// The same parts give the same id, which is how a repeated delivery is recognised.
    pub fn derive(parts: &[&str]) -> Self {
        Self(short_digest(parts, Self::DIGITS))
    }
}

impl RunId {
    pub fn of(request: &RequestId) -> Self {
        Self(short_digest(&["run", request.as_str()], 12))
    }
}

impl AgentName {
    const PREFIX: &str = "agent:";

    /// As people pick it, and as the log names it beside commands.
    pub fn label(&self) -> String {
        format!("{}{self}", Self::PREFIX)
    }

    pub fn of_label(label: &str) -> Option<Self> {
        label.strip_prefix(Self::PREFIX).map(Self::new)
    }
}

impl GroupId {
    /// The part before the colon.
    pub fn kind(&self) -> &str {
        self.0.split_once(':').map_or("", |(kind, _)| kind)
    }

    /// The platform's own id, after the colon.
    pub fn native(&self) -> &str {
        self.0.split_once(':').map_or(&self.0, |(_, id)| id)
    }
}

impl PersonId {
    pub fn on(realm: &str, id: &str) -> Self {
        Self(format!("{realm}:{id}"))
    }

    pub fn of_trigger(name: &TriggerName) -> Self {
        Self::on("trigger", name.as_str())
    }

    pub fn is_trigger(&self) -> bool {
        self.realm() == "trigger"
    }

    pub fn client(&self) -> Option<ClientName> {
        (self.realm() == "client").then(|| ClientName::new(self.native()))
    }

    /// A client or a trigger, which no chat platform knows.
    pub fn is_program(&self) -> bool {
        self.is_trigger() || self.client().is_some()
    }

    /// The part before the colon.
    pub fn realm(&self) -> &str {
        self.0.split_once(':').map_or("", |(realm, _)| realm)
    }

    /// The platform's own id, after the colon.
    pub fn native(&self) -> &str {
        self.0.split_once(':').map_or(&self.0, |(_, id)| id)
    }
}
