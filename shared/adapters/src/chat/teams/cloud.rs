//! The addresses of the Microsoft cloud that a tenant lives in.

use url::Url;
use usher_core::config::TeamsConfig;

use crate::services::Http;

struct Known {
    login: &'static str,
    metadata: &'static str,
    issuer: &'static str,
    connector: &'static str,
    /// Every host of its connectors, as Microsoft's Teams SDK lists them.
    connector_hosts: &'static [&'static str],
    graph: &'static str,
}

const PUBLIC: Known = Known {
    login: "https://login.microsoftonline.com",
    metadata: "https://login.botframework.com/v1/.well-known/openidconfiguration",
    issuer: "https://api.botframework.com",
    connector: "https://smba.trafficmanager.net/teams",
    connector_hosts: &[
        "smba.trafficmanager.net",
        "smba.onyx.prod.teams.trafficmanager.net",
        "smba.infra.gcc.teams.microsoft.com",
    ],
    graph: "https://graph.microsoft.com",
};

const GCC_HIGH: Known = Known {
    login: "https://login.microsoftonline.us",
    metadata: "https://login.botframework.azure.us/v1/.well-known/openidconfiguration",
    issuer: "https://api.botframework.us",
    connector: "https://smba.infra.gov.teams.microsoft.us/teams",
    connector_hosts: &["smba.infra.gov.teams.microsoft.us"],
    graph: "https://graph.microsoft.us",
};

pub struct Cloud {
    pub login: Url,
    pub metadata: Url,
    /// Of the tokens that Teams sends. It also names what the bot's own token is for.
    pub issuer: &'static str,
    /// For a place that no message from Teams has described.
    pub connector: Url,
    connector_hosts: &'static [&'static str],
    pub graph: Url,
    pub graph_resource: &'static str,
}

impl Cloud {
    /// A `login_url` that is not Microsoft's is a proxy, and the tokens that it gives out go back through it.
    pub fn of(config: &TeamsConfig) -> Self {
        let url = |text: &str| Url::parse(text).expect("a constant");
        let login = config.login_url.clone().unwrap_or_else(|| url(PUBLIC.login));
        let known = [&PUBLIC, &GCC_HIGH].into_iter().find(|cloud| url(cloud.login).host() == login.host());
        let cloud = known.unwrap_or(&PUBLIC);
        let service = |own, path| if known.is_some() { url(own) } else { Http::under(&login, [path]) };
        Self {
            metadata: config.metadata_url.clone().unwrap_or_else(|| url(cloud.metadata)),
            issuer: cloud.issuer,
            connector: service(cloud.connector, "teams"),
            connector_hosts: cloud.connector_hosts,
            graph: service(cloud.graph, "graph"),
            graph_resource: cloud.graph,
            login,
        }
    }

    /// Whether the bot's token may be sent there.
    pub fn is_connector(&self, url: &Url) -> bool {
        let is_known = url.host_str().is_some_and(|host| self.connector_hosts.contains(&host));
        (is_known && url.scheme() == "https" && url.port().is_none())
            || url.origin() == self.connector.origin()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_clouds_own_hosts_are_connectors() {
        let id = "00000000-0000-0000-0000-000000000001";
        let cloud = Cloud::of(&serde_json::from_value(serde_json::json!({"app": id, "tenant": id})).unwrap());
        for (url, expected) in [
            ("https://SMBA.trafficmanager.net/emea/", true),
            ("https://smba.infra.gcc.teams.microsoft.com/teams", true),
            ("http://smba.trafficmanager.net/emea/", false),
            ("https://smba.trafficmanager.net:8443/", false),
            ("https://other.trafficmanager.net/", false),
            ("https://smba.trafficmanager.net@example.org/", false),
            (GCC_HIGH.connector, false),
        ] {
            assert_eq!(cloud.is_connector(&url.parse().unwrap()), expected, "{url}");
        }
    }

    #[test]
    fn the_login_address_chooses_the_cloud() {
        for (login, connector, issuer) in [
            (None, "https://smba.trafficmanager.net/teams", PUBLIC.issuer),
            (Some("https://login.microsoftonline.us/"), GCC_HIGH.connector, GCC_HIGH.issuer),
            (Some("https://proxy.example.org/ms"), "https://proxy.example.org/ms/teams", PUBLIC.issuer),
        ] {
            let id = "00000000-0000-0000-0000-000000000001";
            let table = serde_json::json!({"app": id, "tenant": id, "login_url": login});
            let cloud = Cloud::of(&serde_json::from_value(table).unwrap());
            assert_eq!((cloud.connector.as_str(), cloud.issuer), (connector, issuer));
        }
    }
}
