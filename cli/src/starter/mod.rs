//! The starter catalogues, and the file that `usher init` and `usher demo` make of them.

mod draft;
mod kubeconfig;

pub use draft::{CASES_FILE, Draft, Found};
pub use kubeconfig::Cluster;

const BASE: &str = include_str!("../../starters/base.toml");

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, clap::ValueEnum)]
pub enum Starter {
    /// Deploys, flags, logs and repositories, on a service of your own
    Operations,
    /// Repositories and pull requests; tests, builds and deploys as workflow runs
    Github,
    /// Who is on call; list, acknowledge and resolve incidents
    Pagerduty,
    /// Deployments, pods, logs, events, nodes and jobs of a cluster
    Kubernetes,
    /// Query and graph metrics; targets that are down
    Prometheus,
    /// List alerts; make, list and end silences
    Alertmanager,
    /// ECS services, Auto Scaling groups, SQS queues and CloudWatch alarms
    Aws,
}

impl Starter {
    pub fn catalogue(self) -> &'static str {
        match self {
            Self::Operations => include_str!("../../starters/operations.toml"),
            Self::Github => include_str!("../../starters/github.toml"),
            Self::Pagerduty => include_str!("../../starters/pagerduty.toml"),
            Self::Kubernetes => include_str!("../../starters/kubernetes.toml"),
            Self::Prometheus => include_str!("../../starters/prometheus.toml"),
            Self::Alertmanager => include_str!("../../starters/alertmanager.toml"),
            Self::Aws => include_str!("../../starters/aws.toml"),
        }
    }

    /// Model-labelled requests for `usher eval`.
    pub fn cases(self) -> Option<&'static str> {
        match self {
            Self::Operations => Some(include_str!("../../starters/operations.cases.jsonl")),
            Self::Kubernetes => Some(include_str!("../../starters/kubernetes.cases.jsonl")),
            Self::Prometheus => Some(include_str!("../../starters/prometheus.cases.jsonl")),
            Self::Alertmanager => Some(include_str!("../../starters/alertmanager.cases.jsonl")),
            Self::Aws => Some(include_str!("../../starters/aws.cases.jsonl")),
            Self::Github | Self::Pagerduty => None,
        }
    }

    /// The secrets that its backend needs.
    pub fn secrets(self) -> &'static [&'static str] {
        match self {
            Self::Operations => &["OPS_TOKEN"],
            Self::Github => &["GITHUB_TOKEN", "USHER_CI_TOKEN"],
            Self::Pagerduty => &["PAGERDUTY_KEY"],
            Self::Kubernetes => &["CLUSTER_CA", "CLUSTER_TOKEN"],
            Self::Prometheus | Self::Alertmanager | Self::Aws => &[],
        }
    }
}

/// What the `[model]` table says.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ModelChoice {
    None,
    Anthropic,
    Openai,
    /// A llama.cpp server at this base URL.
    Local(String),
}

impl ModelChoice {
    /// The provider whose key is set, if there is one.
    pub fn by_key(is_set: impl Fn(&str) -> bool) -> Self {
        [Self::Anthropic, Self::Openai]
            .into_iter()
            .find(|choice| choice.key().is_some_and(&is_set))
            .unwrap_or(Self::None)
    }

    pub fn key(&self) -> Option<&'static str> {
        match self {
            Self::Anthropic => Some("ANTHROPIC_API_KEY"),
            Self::Openai => Some("OPENAI_API_KEY"),
            Self::None | Self::Local(_) => None,
        }
    }

    pub fn deadline(&self) -> &'static str {
        if matches!(self, Self::Local(_)) { "5m" } else { "60s" }
    }

    pub fn table(&self) -> String {
        let table =
            |provider: &str, name: &str| format!("[model]\nprovider = \"{provider}\"\nname = \"{name}\"\n");
        match self {
            Self::Anthropic => table("anthropic", "claude-haiku-5-5"),
            Self::Openai => table("openai", "gpt-5.6"),
            Self::Local(url) => {
                format!("{}base_url = \"{url}\"\nforcing = \"schema\"\n", table("openai", "SmolLM3-3B"))
            }
            Self::None => {
                let commented: String =
                    Self::Anthropic.table().lines().map(|line| format!("# {line}\n")).collect();
                format!(
                    "# Without a model only typed lines work. A provider is anthropic, bedrock or openai, which with\n# base_url is any compatible server.\n{commented}"
                )
            }
        }
    }
}

pub fn configuration(model: &ModelChoice, starters: &[Starter]) -> String {
    let base = BASE.replace("{model}", &model.table()).replace("{deadline}", model.deadline());
    starters.iter().fold(base, |file, starter| format!("{file}\n{}", starter.catalogue()))
}
