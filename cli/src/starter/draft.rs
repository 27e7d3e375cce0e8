//! What `usher init` is about to write: the starters, fitted to the cluster and the region that it found.

use usher_core::common::text::listed;

use super::kubeconfig::{Cluster, SignIn};
use super::{ModelChoice, Starter, configuration};

/// The lines of the Kubernetes starter that a kubeconfig replaces.
const CLUSTER_LINES: &str = "url = \"https://your-cluster.example.org:6443\"\ntls = { ca = \"CLUSTER_CA\" }\nbearer = \"CLUSTER_TOKEN\"";
const DEFAULT_NAMESPACE: &str = "\"default\"";
const DEFAULT_REGION: &str = "us-east-1";
const RBAC_FILE: &str = "usher-rbac.yaml";
const POLICY_FILE: &str = "usher-policy.json";
pub const CASES_FILE: &str = "cases.jsonl";

/// What the machine says about where the services are.
#[derive(Default)]
pub struct Found {
    pub cluster: Option<Cluster>,
    pub region: Option<String>,
}

pub struct Draft {
    pub source: String,
    /// Each secret that the starters name, with its value if that is known.
    pub secrets: Vec<(&'static str, Option<String>)>,
    /// To be written beside the configuration.
    pub files: Vec<(&'static str, String)>,
    /// What the person should know or do next.
    pub notes: Vec<String>,
}

impl Draft {
    pub fn new(model: &ModelChoice, starters: &[Starter], found: &Found) -> Self {
        let mut draft = Self {
            source: configuration(model, &[]),
            secrets: Vec::new(),
            files: Vec::new(),
            notes: Vec::new(),
        };
        for starter in starters {
            let catalogue = match starter {
                Starter::Kubernetes => draft.kubernetes(found.cluster.as_ref()),
                Starter::Aws => draft.aws(found.region.as_deref()),
                Starter::Prometheus => draft.at_default_address(*starter, "metrics"),
                Starter::Alertmanager => draft.at_default_address(*starter, "alerts"),
                Starter::Operations | Starter::Github | Starter::Pagerduty => draft.as_written(*starter),
            };
            draft.source += &format!("\n{catalogue}");
        }
        let cases: String = starters.iter().filter_map(|starter| starter.cases()).collect();
        draft.files.extend((!cases.is_empty()).then_some((CASES_FILE, cases)));
        draft
    }

    fn as_written(&mut self, starter: Starter) -> String {
        self.secrets.extend(starter.secrets().iter().map(|name| (*name, None)));
        starter.catalogue().into()
    }

    fn at_default_address(&mut self, starter: Starter, backend: &str) -> String {
        self.notes.push(format!("Check `url` under [backends.{backend}]: it names this machine."));
        self.as_written(starter)
    }

    fn aws(&mut self, region: Option<&str>) -> String {
        let region = region.unwrap_or(DEFAULT_REGION);
        self.files.push((POLICY_FILE, include_str!("../../starters/aws.policy.json").into()));
        self.notes.push(format!(
            "The AWS commands work in {region}, and need what {POLICY_FILE} allows. Put your account in place of your-account-id."
        ));
        let domain = if region.starts_with("cn-") { "amazonaws.com.cn" } else { "amazonaws.com" };
        self.as_written(Starter::Aws).replace(DEFAULT_REGION, region).replace("amazonaws.com", domain)
    }

    fn kubernetes(&mut self, cluster: Option<&Cluster>) -> String {
        let namespace =
            cluster.and_then(|cluster| cluster.namespace.as_deref()).map_or(DEFAULT_NAMESPACE.into(), quoted);
        let manifest = include_str!("../../starters/kubernetes.rbac.yaml");
        self.files.push((RBAC_FILE, manifest.replace(DEFAULT_NAMESPACE, &namespace)));
        let Some(cluster) = cluster else {
            self.notes.push(format!(
                "No kubeconfig was found, so set `url` under [backends.cluster]. {RBAC_FILE} makes the account for CLUSTER_TOKEN."
            ));
            return self.as_written(Starter::Kubernetes);
        };
        let catalogue = Starter::Kubernetes.catalogue().replace(DEFAULT_NAMESPACE, &namespace);
        catalogue.replace(CLUSTER_LINES, &self.cluster_lines(cluster))
    }

    fn cluster_lines(&mut self, cluster: &Cluster) -> String {
        let Cluster { context, url, ca, sign_in, ignored, .. } = cluster;
        let mut lines = vec![format!("url = {}", quoted(url.as_str().trim_end_matches('/')))];
        let mut name_secret = |key: &str, name: &'static str, value: Option<&String>| {
            lines.push(format!("{key} = \"{name}\""));
            self.secrets.push((name, value.cloned()));
        };
        if ca.is_some() {
            name_secret("tls.ca", "CLUSTER_CA", ca.as_ref());
        }
        let as_you =
            format!("Usher signs in as you do. Before others use it, give it the account of {RBAC_FILE}.");
        let advice = match sign_in {
            SignIn::Token(token) => {
                name_secret("bearer", "CLUSTER_TOKEN", Some(token));
                as_you
            }
            SignIn::Certificate { cert, key } => {
                name_secret("tls.cert", "CLUSTER_CERT", Some(cert));
                name_secret("tls.key", "CLUSTER_KEY", Some(key));
                as_you
            }
            SignIn::TokenFile(path) => {
                lines.push(format!(
                    "auth = {{ kind = \"token-file\", path = {} }}",
                    quoted(&path.to_string_lossy())
                ));
                as_you
            }
            SignIn::Eks { cluster, region } => {
                let region = region
                    .as_ref()
                    .map(|region| format!(", region = {}", quoted(region)))
                    .unwrap_or_default();
                lines.push(format!("auth = {{ kind = \"eks\", cluster = {}{region} }}", quoted(cluster)));
                format!(
                    "Usher signs in with the AWS credentials that it runs under. {RBAC_FILE} has the roles that it needs."
                )
            }
            SignIn::Other => {
                name_secret("bearer", "CLUSTER_TOKEN", None);
                format!(
                    "Usher cannot sign in as that context does. {RBAC_FILE} makes the account for CLUSTER_TOKEN."
                )
            }
        };
        self.notes.push(format!("The cluster is {url}, from the context {context}. {advice}"));
        if !ignored.is_empty() {
            self.notes.push(format!(
                "The kubeconfig's {} was left out: Usher connects to that address, and checks its certificate.",
                listed(ignored)
            ));
        }
        lines.join("\n")
    }
}

fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}
