//! The state of the example service, which every demo starts afresh.

use axum::http::StatusCode;
use indexmap::{IndexMap, IndexSet};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use strum::Display;
use usher_adapters::ingest::Problem;
use usher_core::common::text::join;

/// The service of the example alert, and the version of it that fails. It starts out in production.
pub const FRAGILE_SERVICE: &str = "checkout";
const BAD_VERSION: &str = "v2.4.1";

pub struct Estate {
    pub services: IndexMap<String, Service>,
    pub flags: IndexMap<String, Switch>,
    pub cache: IndexSet<String>,
    /// Each team with whoever is on call for it.
    pub rotas: IndexMap<String, String>,
    /// Those that are onboarded, each with the number of its builds.
    pub repos: IndexMap<String, u32>,
}

pub struct Service {
    pub replicas: u32,
    pub newest_build: String,
    /// For each environment, the versions that it has had. The last one runs.
    pub versions: IndexMap<Environment, Vec<String>>,
    pub log: Vec<String>,
}

#[derive(Clone, Copy, Debug, Display, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Environment {
    Staging,
    Production,
}

#[derive(Clone, Copy, Display, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Switch {
    On,
    Off,
}

impl Service {
    fn example(release: &str, replicas: u32, complaint: &str) -> Self {
        let version = |patch: u8| format!("v{release}.{patch}");
        let versions = IndexMap::from([
            (Environment::Staging, vec![version(1), version(2)]),
            (Environment::Production, vec![version(0), version(1)]),
        ]);
        let mut service = Self { replicas, newest_build: version(3), versions, log: Vec::new() };
        service.note(&format!("info {} started with {replicas} replicas", version(1)));
        service.note(complaint);
        service.note("info health check passed");
        service
    }

    pub fn note(&mut self, line: &str) {
        self.log.push(format!("{} {line}", Timestamp::now().strftime("%H:%M:%S")));
    }
}

impl Estate {
    pub fn example() -> Self {
        let services = [
            ("api", Service::example("3.8", 6, "warn slow query on /orders took 2100 ms")),
            ("billing", Service::example("1.12", 2, "error invoice 4471 failed: card declined")),
            ("checkout", Service::example("2.4", 4, "error timeout calling billing after 5000 ms")),
            ("gateway", Service::example("5.1", 3, "error 502 from checkout: connection reset")),
            ("search", Service::example("0.19", 2, "warn the index is 14 minutes behind")),
            ("worker", Service::example("1.7", 8, "error job 982 ran out of memory")),
        ];
        let flags = [("dark-mode", Switch::On), ("new-checkout", Switch::Off), ("beta-search", Switch::Off)];
        let teams = ["payments", "platform", "search", "billing", "infrastructure"];
        Self {
            services: named(services),
            flags: named(flags),
            cache: ["homepage", "pricing", "catalogue", "user:42"].map(String::from).into(),
            rotas: named(teams.map(|team| (team, format!("{team}-primary@example.com")))),
            repos: named([("acme/api", 212), ("acme/infrastructure", 57), ("acme/web", 340)]),
        }
    }

    pub fn runs_bad_version(&self) -> bool {
        self.services[FRAGILE_SERVICE].versions[&Environment::Production]
            .last()
            .is_some_and(|it| it == BAD_VERSION)
    }

    pub fn deploy_bad_version(&mut self) {
        if !self.runs_bad_version() {
            let service = &mut self.services[FRAGILE_SERVICE];
            service.versions[&Environment::Production].push(BAD_VERSION.to_owned());
            service.note(&format!("info deployed {BAD_VERSION} to production"));
        }
    }

    pub fn service(&mut self, name: &str) -> Result<&mut Service, Problem> {
        find(&mut self.services, "service", name)
    }

    pub fn builds_of(&mut self, repo: &str) -> Result<&mut u32, Problem> {
        self.repos.get_mut(&repo.to_lowercase()).ok_or_else(|| {
            let advice = format!("{repo} is not onboarded. Onboard it first, with `repo onboard {repo}`.");
            Problem::new(StatusCode::NOT_FOUND, advice)
        })
    }
}

fn named<T>(entries: impl IntoIterator<Item = (&'static str, T)>) -> IndexMap<String, T> {
    entries.into_iter().map(|(name, value)| (name.to_owned(), value)).collect()
}

/// In any letter case. A name that is not there is answered with those that are.
pub fn find<'a, T>(
    things: &'a mut IndexMap<String, T>,
    kind: &str,
    name: &str,
) -> Result<&'a mut T, Problem> {
    let known = join(things.keys(), ", ");
    let missing = || Problem::new(StatusCode::NOT_FOUND, format!("There is no {kind} {name}. Try {known}."));
    things.get_mut(&name.to_lowercase()).ok_or_else(missing)
}
