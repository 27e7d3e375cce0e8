use std::sync::Arc;
use std::time::Duration;

use indexmap::IndexMap;

use super::{check_secret_name, check_url, forbid, require};
use crate::catalogue::{Backend, BackendKind, Header, Remote};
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
            remote(at, table, "an mcp backend", found).map(BackendKind::Mcp)
        }
        BackendKindName::Lambda => {
            let unused = [
                ("url", table.url.is_some()),
                ("bearer", table.bearer.is_some()),
                ("headers", !table.headers.is_empty()),
                ("signing_secret", table.signing_secret.is_some()),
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
    Some(Remote { url, headers, signing_secret: table.signing_secret })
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
