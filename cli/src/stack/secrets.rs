//! The secrets that a configuration needs, and what each must look like.

use indexmap::IndexSet;
use jiff::Timestamp;
use secrecy::{ExposeSecret, SecretString};
use usher_adapters::backend::{auth, webhook};
use usher_adapters::chat::{discord, slack, teams};
use usher_adapters::services::Pem;
use usher_core::catalogue::{Auth, Header, Target};
use usher_core::config::{Config, Guid, ModelConfig};
use usher_core::execute::ClickKeys;

/// Of a standard parameter.
const MAX_BYTES: usize = 4096;
/// Of an advanced one, which only a PEM may need.
pub const MAX_STORED_BYTES: usize = 8192;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Purpose {
    ClickKeys,
    SlackSignature,
    SlackApp,
    SlackBot,
    DiscordSignature,
    DiscordBot,
    TeamsClient,
    Model,
    Client,
    Trigger,
    Backend,
    Webhook,
    Authority,
    ClientCertificate,
    ClientKey,
    GithubAppKey,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Need<'a> {
    pub name: &'a str,
    pub purpose: Purpose,
}

/// A name comes twice when it has two purposes.
pub fn needs(config: &Config) -> IndexSet<Need<'_>> {
    let mut named = vec![(ClickKeys::SECRET, Purpose::ClickKeys)];
    if let Some(table) = &config.slack {
        let app = table.app_token.as_ref().map(|name| (name.as_str(), Purpose::SlackApp));
        let inbound = app.unwrap_or((slack::SIGNING_SECRET, Purpose::SlackSignature));
        named.extend([inbound, (slack::BOT_TOKEN, Purpose::SlackBot)]);
    }
    if config.discord.is_some() {
        named.extend([
            (discord::PUBLIC_KEY, Purpose::DiscordSignature),
            (discord::BOT_TOKEN, Purpose::DiscordBot),
        ]);
    }
    named.extend(config.teams.as_ref().map(|_| (teams::CLIENT_SECRET, Purpose::TeamsClient)));
    named.extend(config.model.as_ref().and_then(ModelConfig::key_name).zip(Some(Purpose::Model)));
    named.extend(config.clients.values().map(|client| (client.token.as_str(), Purpose::Client)));
    let of_triggers =
        config.triggers.values().flat_map(|trigger| trigger.token.iter().chain(&trigger.signing_secret));
    named.extend(of_triggers.map(|secret| (secret.as_str(), Purpose::Trigger)));

    let remotes = || config.backends.values().filter_map(|backend| backend.remote());
    let of_commands = config.catalogue.configured().filter_map(|command| match &command.target {
        Target::Backend { call, .. } => Some(&call.headers),
        Target::Door(_) | Target::Runbook(_) => None,
    });
    for (_, header) in remotes().map(|remote| &remote.headers).chain(of_commands).flatten() {
        if let Header::Secret { secret, .. } = header {
            named.push((secret.as_str(), Purpose::Backend));
        }
    }
    for remote in remotes() {
        if let Some(tls) = &remote.tls {
            let pems = [
                (&tls.ca, Purpose::Authority),
                (&tls.cert, Purpose::ClientCertificate),
                (&tls.key, Purpose::ClientKey),
            ];
            named.extend(
                pems.into_iter().filter_map(|(name, purpose)| Some((name.as_ref()?.as_str(), purpose))),
            );
        }
        let is_app = matches!(remote.auth, Some(Auth::GithubApp { .. }));
        let purpose = if is_app { Purpose::GithubAppKey } else { Purpose::Backend };
        named.extend(remote.auth.iter().filter_map(Auth::secret).map(|(_, name)| (name.as_str(), purpose)));
    }
    let of_agents = config.catalogue.agents().filter_map(|agent| Some(&agent.endpoint()?.signing_secret));
    let signing = remotes().filter_map(|remote| remote.signing_secret.as_ref()).chain(of_agents);
    named.extend(signing.map(|secret| (secret.as_str(), Purpose::Webhook)));
    named.into_iter().map(|(name, purpose)| Need { name, purpose }).collect()
}

impl Purpose {
    /// Those whose value is a PEM file, of many lines.
    pub const PEMS: &[Self] =
        &[Self::Authority, Self::ClientCertificate, Self::ClientKey, Self::GithubAppKey];

    pub fn is_pem(self) -> bool {
        Self::PEMS.contains(&self)
    }

    /// Where a person gets the value.
    pub fn origin(self) -> &'static str {
        match self {
            Self::ClickKeys => "32 random characters or more (openssl rand -hex 32)",
            Self::SlackSignature => "the Signing Secret, under Basic Information in the Slack app",
            Self::SlackApp => {
                "an app-level token with connections:write, under Basic Information in the Slack app"
            }
            Self::SlackBot => "the Bot User OAuth Token, under OAuth & Permissions in the Slack app",
            Self::DiscordSignature => "the Public Key, under General Information in the Discord application",
            Self::DiscordBot => "the token, under Bot in the Discord application",
            Self::TeamsClient => "a client secret's Value, under Certificates & secrets in the registration",
            Self::Model => "the model provider's API key",
            Self::Client => "a random token that the client is given too (openssl rand -hex 32)",
            Self::Trigger => {
                "the secret that PagerDuty shows, or a random one that the sender is given too (openssl rand -hex 32)"
            }
            Self::Backend => "the credential that the backend expects",
            Self::Authority => "the PEM certificate of the authority that signed the backend's own",
            Self::ClientCertificate => "the door's client certificate, as PEM",
            Self::ClientKey => "the private key of the door's client certificate, as PEM",
            Self::GithubAppKey => "the .pem file from Private keys, in the GitHub App's settings",
            Self::Webhook => {
                "whsec_ and random base64 that the receiver is given too (openssl rand -base64 32)"
            }
        }
    }

    /// Why this value cannot work. It never quotes the value.
    pub fn flaw(self, secret: &SecretString) -> Option<String> {
        let value = secret.expose_secret();
        let is_another_slack_token = ["xoxp-", "xapp-", "xoxe"].iter().any(|start| value.starts_with(start));
        let flaw = match self {
            _ if value.is_empty() => "it is empty",
            Self::Authority | Self::ClientCertificate => {
                return Pem::of(secret).certificates().err().map(|flaw| flaw.to_string());
            }
            Self::ClientKey => return Pem::of(secret).key().err().map(|flaw| flaw.to_string()),
            Self::GithubAppKey => return auth::signing_key(secret).err(),
            _ if value.len() > MAX_BYTES => return Some(format!("it is over {MAX_BYTES} bytes")),
            _ if value.contains(char::is_control) => "it holds a line break or another control character",
            Self::ClickKeys => return ClickKeys::parse(secret).err().map(|error| error.to_string()),
            Self::SlackSignature if is_another_slack_token || value.starts_with("xoxb-") => "it is a token",
            Self::SlackApp if !value.starts_with("xapp-") => {
                "it is not an app-level token, which starts with xapp-"
            }
            Self::SlackBot if is_another_slack_token => "it is not a bot token, which starts with xoxb-",
            Self::DiscordSignature if value.len() != 64 || !value.chars().all(|c| c.is_ascii_hexdigit()) => {
                "it is not 64 hexadecimal digits"
            }
            Self::TeamsClient if Guid::try_from(value.to_owned()).is_ok() => "it is an ID, and not the Value",
            Self::Webhook if webhook::headers(secret, "", Timestamp::UNIX_EPOCH, "").is_none() => {
                "it is not base64"
            }
            _ => return None,
        };
        Some(flaw.to_owned())
    }
}
