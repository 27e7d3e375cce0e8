use std::sync::Arc;
use std::time::Duration;

use indexmap::IndexMap;
use url::Url;

use super::{check_secret_name, check_url, forbid, require};
use crate::catalogue::{Auth, Backend, BackendKind, Header, Remote, Tls};
use crate::common::ids::BackendName;
use crate::config::diagnostic::{At, Findings};
use crate::config::file::{BackendKindName, BackendTable};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(20);

pub type Backends = IndexMap<BackendName, Arc<Backend>>;

pub fn backends(tables: IndexMap<BackendName, BackendTable>, found: &mut Findings) -> Backends {
    let build = |(name, table): (BackendName, BackendTable)| {
        let timeout = table.timeout.unwrap_or(DEFAULT_TIMEOUT);
        let kind = kind(At::table("backends").key(name.as_str()), table, found)?;
        Some((name, Arc::new(Backend { kind, timeout })))
    };
    tables.into_iter().filter_map(build).collect()
}

fn kind(at: At, table: BackendTable, found: &mut Findings) -> Option<BackendKind> {
    match table.kind {
        BackendKindName::Http => remote(at, table, "an http backend", found).map(BackendKind::Http),
        BackendKindName::Mcp => {
            forbid(at, &[("signing_secret", table.signing_secret.is_some())], "an mcp backend", found);
            if matches!(table.auth, Some(Auth::Aws { .. })) {
                found.error(
                    at.key("auth"),
                    "calls to an mcp backend cannot be signed for AWS",
                    "use another `kind`",
                );
            }
            remote(at, table, "an mcp backend", found).map(BackendKind::Mcp)
        }
        BackendKindName::Lambda => {
            let unused = [
                ("url", table.url.is_some()),
                ("bearer", table.bearer.is_some()),
                ("headers", !table.headers.is_empty()),
                ("signing_secret", table.signing_secret.is_some()),
                ("tls", table.tls.is_some()),
                ("auth", table.auth.is_some()),
            ];
            forbid(at, &unused, "a lambda backend", found);
            require(at, "function", table.function, "a lambda backend", found)
                .map(|function| BackendKind::Lambda { function })
        }
    }
}

fn remote(at: At, table: BackendTable, owner: &str, found: &mut Findings) -> Option<Remote> {
    forbid(at, &[("function", table.function.is_some())], owner, found);
    let mut headers = table.headers;
    check_headers(at.key("headers"), &headers, found);
    if let Some(secret) = &table.signing_secret {
        check_secret_name(at.key("signing_secret"), secret, found);
    }
    if let Some(secret) = table.bearer {
        check_secret_name(at.key("bearer"), &secret, found);
        if headers.keys().any(|name| name.eq_ignore_ascii_case("authorization")) {
            found.error(
                at.key("bearer"),
                "`bearer` and an Authorization header would both be sent",
                "keep one",
            );
        }
        headers.insert("Authorization".into(), Header::Secret { secret, prefix: "Bearer ".into() });
    }
    let url = require(at, "url", table.url, owner, found)?;
    check_url(at.key("url"), &url, found);
    if let Some(tls) = &table.tls {
        check_tls(at.key("tls"), tls, &url, found);
    }
    if let Some(auth) = &table.auth {
        check_auth(at.key("auth"), auth, found);
        if headers.keys().any(|name| name.eq_ignore_ascii_case("authorization")) {
            let message = "`auth` sets the Authorization header, which `bearer` or `headers` sets too";
            found.error(at.key("auth"), message, "keep one");
        }
    }
    Some(Remote { url, headers, signing_secret: table.signing_secret, tls: table.tls, auth: table.auth })
}

fn check_tls(at: At, tls: &Tls, url: &Url, found: &mut Findings) {
    for (key, secret) in tls.secrets() {
        check_secret_name(at.key(key), secret, found);
    }
    if tls.cert.is_some() != tls.key.is_some() {
        found.error(at, "a client certificate needs both `cert` and `key`", "name both secrets, or neither");
    }
    if url.scheme() == "http" {
        found.error(
            at,
            "`tls` has no effect on an http:// address",
            "start `url` with https://, or remove `tls`",
        );
    }
}

fn check_auth(at: At, auth: &Auth, found: &mut Findings) {
    if let Some((key, secret)) = auth.secret() {
        check_secret_name(at.key(key), secret, found);
    }
    let mut check_name = |key, name: Option<&String>, example: &str| {
        let is_name = |name: &String| {
            !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
        };
        if !name.is_none_or(is_name) {
            found.error(
                at.key(key),
                format!("this is not a valid `{key}`"),
                format!("write it like \"{example}\""),
            );
        }
    };
    match auth {
        Auth::Aws { service, region } => {
            check_name("service", Some(service), "ecs");
            check_name("region", region.as_ref(), "eu-west-1");
        }
        Auth::Eks { cluster, region } => {
            check_name("cluster", Some(cluster), "main");
            check_name("region", region.as_ref(), "eu-west-1");
        }
        Auth::GithubApp { app, installation, .. } => {
            check_name("app", Some(app), "123456");
            check_name("installation", Some(installation), "12345678");
        }
        Auth::Oauth2(grant) => check_url(at.key("token_url"), &grant.token_url, found),
        Auth::Basic { user, .. } if user.contains(':') => {
            found.error(
                at.key("user"),
                "a user's name cannot hold a colon",
                "name the password's secret in `password`",
            );
        }
        Auth::TokenFile { path } if path.ends_with(".env") || path.iter().any(|part| part == ".usher") => {
            let message = "the door never sends `.env` or its data folder to a backend";
            found.error(at.key("path"), message, "keep the token in a file of its own, or use `bearer`");
        }
        Auth::Basic { .. } | Auth::TokenFile { .. } => {}
    }
}

pub fn check_headers(at: At, headers: &IndexMap<String, Header>, found: &mut Findings) {
    for (name, header) in headers {
        check_header_name(at.key(name), name, found);
        if let Header::Secret { secret, .. } = header {
            check_secret_name(at.key(name), secret, found);
        }
    }
}

pub fn check_header_name(at: At, name: &str, found: &mut Findings) {
    if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c)) {
        found.error(at, format!("`{name}` cannot name a header"), "use letters, digits and hyphens");
    }
}
