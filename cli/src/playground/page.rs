//! The page and its files, from inside the binary.
//!
//! The token travels in their addresses. A cookie would also go to every other port of the host.

use std::sync::Arc;

use axum::Router;
use axum::extract::{Path, RawQuery, State};
use axum::http::{StatusCode, header};
use axum::response::{Html, IntoResponse};
use axum::routing::get;
use usher_adapters::ingest::Problem;

use super::Playground;

macro_rules! files {
    ($($kind:literal: $($name:literal),*;)*) => {
        &[$($(($name, $kind, include_str!(concat!("page/", $name))),)*)*]
    };
}

const INDEX: &str = include_str!("page/index.html");
/// It has no style or script, since those need the token.
const OLD_LINK: &str = include_str!("page/old-link.html");
const FILES: &[(&str, &str, &str)] = files! {
    "text/javascript; charset=utf-8":
        "api.js", "app.js", "audit.js", "buttons.js", "catalogue.js", "completion.js", "composer.js", "dom.js",
        "guards.js", "model.js", "post.js", "thread.js", "trace.js", "values.js";
    "text/css; charset=utf-8": "base.css", "chat.css", "sheets.css";
    "image/svg+xml": "arrow.svg", "icon.svg";
};

pub fn routes() -> Router<Arc<Playground>> {
    Router::new().route("/", get(index)).route("/playground/page/{token}/{name}", get(file))
}

async fn index(
    State(playground): State<Arc<Playground>>,
    RawQuery(query): RawQuery,
) -> Result<Html<String>, (StatusCode, Html<&'static str>)> {
    let query = query.unwrap_or_default();
    let token = query.split('&').find_map(|pair| pair.strip_prefix("token=")).unwrap_or_default();
    playground.admit(token).map_err(|problem| (problem.status, Html(OLD_LINK)))?;
    Ok(Html(INDEX.replace("{token}", &playground.token)))
}

async fn file(
    State(playground): State<Arc<Playground>>,
    Path((token, name)): Path<(String, String)>,
) -> Result<impl IntoResponse, Problem> {
    playground.admit(&token)?;
    let found = FILES.iter().find(|(known, ..)| *known == name);
    let (_, kind, content) =
        found.ok_or_else(|| Problem::new(StatusCode::NOT_FOUND, "the page has no such file"))?;
    Ok(([(header::CONTENT_TYPE, *kind)], *content))
}
