//! Checks a call's `pages`.

use crate::catalogue::{Call, Command, Effect, Method};
use crate::common::limits::MAX_PAGES;
use crate::config::diagnostic::{At, Findings};

pub fn check_pages(at: At, command: &Command, call: &Call, found: &mut Findings) {
    let Some(pages) = &call.pages else { return };
    if command.stakes.effect != Effect::Read || command.job.is_some() || call.method.is_none() {
        let message = "`pages` sends the call many times, so it is only for a plain read of an http backend";
        found.error(at, message, "remove `pages`");
    }
    if !(1..=MAX_PAGES).contains(&pages.max) {
        found.error(
            at.key("max"),
            format!("`max` must be from 1 to {MAX_PAGES}"),
            "say how many pages to read at most",
        );
    }
    for (key, path) in [("items", &pages.items), ("cursor", &pages.cursor), ("body", &pages.body)] {
        let is_key = |key: &str| !key.is_empty() && !key.contains([' ', '[', '{', '|', '*', '/']);
        if path.as_ref().is_some_and(|path| !path.split('.').all(is_key)) {
            found.error(
                at.key(key),
                format!("`{key}` is not a path"),
                "write keys with dots between, as in \"metadata.continue\"",
            );
        }
    }
    match (&pages.cursor, &pages.query, &pages.body) {
        (_, Some(_), Some(_)) => {
            found.error(at, "the cursor goes in `query` or in `body`, not both", "keep one")
        }
        (None, Some(_), _) | (None, _, Some(_)) => {
            found.error(at, "`pages` does not say where an answer has its cursor", "add `cursor`");
        }
        (_, _, Some(_)) if call.method == Some(Method::Get) => {
            found.error(at.key("body"), "a GET has no body to hold the cursor", "use `query`");
        }
        _ => {}
    }
}
