//! The `[model]` table.

use serde::Deserialize;
use serde_json::{Map, Value};
use strum::Display;
use url::Url;

use crate::common::ids::SecretName;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ModelConfig {
    pub provider: Provider,
    pub name: String,
    pub base_url: Option<Url>,
    pub api_key: Option<SecretName>,
    pub forcing: Option<Forcing>,
    /// Merged into each request, for settings that only the provider knows.
    #[serde(default)]
    pub options: Map<String, Value>,
}

impl ModelConfig {
    /// The parts of a request that the door's prompts and parsers depend on, in any provider's format.
    pub const RESERVED_OPTIONS: &[&str] = &[
        "model",
        "system",
        "instructions",
        "messages",
        "input",
        "tools",
        "tool_choice",
        "toolConfig",
        "response_format",
        "stream",
    ];

    /// Current Claude models refuse a forced tool, so they are asked by instruction.
    pub fn forcing(&self) -> Forcing {
        self.forcing.unwrap_or(match self.provider {
            Provider::Openai => Forcing::Tool,
            Provider::Anthropic | Provider::Bedrock => Forcing::Auto,
        })
    }

    /// Whether requests go to the provider itself, and not to another server that copies its API.
    pub fn is_at_provider(&self) -> bool {
        let Some(url) = &self.base_url else { return true };
        let own = match self.provider {
            Provider::Anthropic => ".api.anthropic.com",
            Provider::Openai => ".api.openai.com",
            Provider::Bedrock => ".amazonaws.com",
        };
        url.scheme() == "https" && url.domain().is_some_and(|domain| format!(".{domain}").ends_with(own))
    }

    /// The secret that holds the key. Many shells have a provider's usual key set, so no other
    /// server gets it unless `api_key` names it. Bedrock signs with the AWS role.
    pub fn key_name(&self) -> Option<&str> {
        let usual = match self.provider {
            Provider::Anthropic => Some("ANTHROPIC_API_KEY"),
            Provider::Openai => Some("OPENAI_API_KEY"),
            Provider::Bedrock => None,
        };
        self.api_key.as_ref().map(SecretName::as_str).or(usual.filter(|_| self.is_at_provider()))
    }
}

#[derive(Clone, Copy, Debug, Display, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Provider {
    Anthropic,
    Openai,
    Bedrock,
}

#[derive(Clone, Copy, Debug, Display, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Forcing {
    Tool,
    Auto,
    Schema,
}

#[cfg(test)]
mod tests {
    use crate::config::Config;

    fn table(settings: &str) -> String {
        format!("[model]\nprovider = 'openai'\nname = 'any'\n{settings}")
    }

    fn key(settings: &str) -> Option<String> {
        Config::load(&table(settings)).unwrap().model.unwrap().key_name().map(str::to_owned)
    }

    #[test]
    fn the_usual_key_goes_to_its_provider_alone() {
        assert_eq!(key("").unwrap(), "OPENAI_API_KEY");
        for own in ["https://api.openai.com/v1", "https://EU.API.OpenAI.com/v1"] {
            assert_eq!(key(&format!("base_url = '{own}'")).unwrap(), "OPENAI_API_KEY", "{own}");
        }
        for other in [
            "http://api.openai.com/v1",
            "https://api.openai.com.example.org/v1",
            "https://api.openai.com@example.org/v1",
            "https://example.org/api.openai.com",
            "https://myapi.openai.com/v1",
            "https://api.anthropic.com/v1",
            "http://127.0.0.1:8080/v1",
        ] {
            assert_eq!(key(&format!("base_url = '{other}'")), None, "{other}");
            assert_eq!(key(&format!("base_url = '{other}'\napi_key = 'OWN'")).unwrap(), "OWN");
        }
    }

    #[test]
    fn options_cannot_replace_what_the_door_writes() {
        assert!(Config::load(&table("options = { temperature = 0 }")).is_ok());
        let problems = Config::load(&table("options = { stream = true }")).err().unwrap();
        assert_eq!(problems[0].message, "`stream` is a part of the request that Usher writes itself");
    }
}
