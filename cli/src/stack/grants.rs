//! The template's parameters that say what the functions' roles may read and call.

use indexmap::{IndexMap, IndexSet};
use serde::{Deserialize, Serialize};
use usher_core::catalogue::BackendKind;
use usher_core::common::text::join;
use usher_core::config::{Config, Provider};

use super::secrets::{Purpose, needs};

/// By the parameter's name; a list has commas between its items.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Grants(pub IndexMap<String, String>);

impl Grants {
    /// Those that this configuration needs, and no more.
    pub fn of(config: &Config) -> Self {
        let needs = needs(config);
        let secrets = |purposes: &[Purpose]| {
            let wanted = needs.iter().filter(|need| purposes.contains(&need.purpose));
            join(wanted.map(|need| need.name).collect::<IndexSet<_>>(), ",")
        };
        let functions = config.backends.values().filter_map(|backend| match &backend.kind {
            BackendKind::Lambda { function } => Some(function.as_str()),
            BackendKind::Http(_) | BackendKind::Mcp(_) => None,
        });
        let (arns, names): (IndexSet<_>, IndexSet<_>) = functions.partition(|name| name.starts_with("arn:"));
        let signs_for_bedrock = config
            .model
            .as_ref()
            .is_some_and(|model| model.provider == Provider::Bedrock && model.api_key.is_none());
        let parameters = [
            ("ModelSecret", secrets(&[Purpose::Model])),
            ("ClientSecrets", secrets(&[Purpose::Client, Purpose::Trigger])),
            ("BackendSecrets", secrets(&[&[Purpose::Backend, Purpose::Webhook], Purpose::PEMS].concat())),
            ("BackendFunctions", join(names, ",")),
            ("BackendFunctionArns", join(arns, ",")),
            ("Bedrock", signs_for_bedrock.to_string()),
        ];
        let parameters = parameters.into_iter().chain([("AlarmTrigger", join(config.alarm_triggers(), ","))]);
        Self(parameters.map(|(name, value)| (name.to_owned(), value)).collect())
    }

    /// What these hold and `other` does not, as `Parameter=item`.
    pub fn beyond(&self, other: &Self) -> Vec<String> {
        let others: Vec<_> = other.items().collect();
        let extra = self.items().filter(|item| !others.contains(item));
        extra.map(|(parameter, item)| format!("{parameter}={item}")).collect()
    }

    fn items(&self) -> impl Iterator<Item = (&String, &str)> {
        let items =
            self.0.iter().flat_map(|(name, list)| list.split(',').map(move |item| (name, item.trim())));
        items.filter(|(_, item)| !["", "false"].contains(item))
    }
}

/// As `sam deploy --parameter-overrides` takes them. An empty one is named too, to take back an old grant.
impl std::fmt::Display for Grants {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&join(self.0.iter().map(|(name, value)| format!("{name}=\"{value}\"")), " "))
    }
}
