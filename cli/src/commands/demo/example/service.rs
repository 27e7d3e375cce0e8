//! The backend of the operations starter.

use std::time::Duration;

use axum::extract::{Path, Query, Request, State};
use axum::handler::Handler;
use axum::http::StatusCode;
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::{delete, get, post, put};
use axum::{Json, Router};
use serde::Deserialize;
use serde_json::{Value, json};
use subtle::ConstantTimeEq;
use usher_adapters::ingest::{Problem, bearer};

use super::Shared;
use super::estate::{Environment, Switch, find};

/// The door shows an error's text, so it is one plain sentence.
pub struct Refusal(Problem);

impl From<Problem> for Refusal {
    fn from(problem: Problem) -> Self {
        Self(problem)
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        (self.0.status, Json(json!({"error": self.0.detail}))).into_response()
    }
}

type Answer = Result<Json<Value>, Refusal>;

fn answer(value: impl Into<Value>) -> Answer {
    Ok(Json(value.into()))
}

pub fn router(estate: Shared, token: &str, deploy_time: Duration) -> Router {
    let slowly = middleware::map_request(move |request: Request| async move {
        tokio::time::sleep(deploy_time).await;
        request
    });
    Router::new()
        .route("/services", get(list_services))
        .route("/services/{service}/scale", put(scale))
        .route("/services/{service}/deploys", get(deploy_status).post(deploy.layer(slowly)))
        .route("/services/{service}/rollbacks", post(roll_back))
        .route("/services/{service}/logs", get(search_logs))
        .route("/flags", get(list_flags))
        .route("/flags/{flag}", put(set_flag))
        .route("/cache/{key}", delete(purge))
        .route("/teams/{team}/oncall", get(on_call))
        .route("/repos", get(list_repos).post(onboard))
        .route("/repos/{repo}", delete(offboard))
        .route("/tests", post(test))
        .route("/builds", post(build))
        .route_layer(middleware::from_fn_with_state(token.to_owned(), authenticate))
        .with_state(estate)
}

async fn authenticate(
    State(token): State<String>,
    request: Request,
    next: Next,
) -> Result<Response, Refusal> {
    if !bool::from(bearer(request.headers())?.as_bytes().ct_eq(token.as_bytes())) {
        return Err(Problem::new(StatusCode::UNAUTHORIZED, "The token is not this service's.").into());
    }
    Ok(next.run(request).await)
}

async fn list_services(State(estate): State<Shared>) -> Answer {
    answer(Value::from_iter(estate.lock().services.keys().cloned()))
}

#[derive(Deserialize)]
struct Scale {
    replicas: u32,
}

async fn scale(State(estate): State<Shared>, Path(name): Path<String>, Json(to): Json<Scale>) -> Answer {
    let mut estate = estate.lock();
    let service = estate.service(&name)?;
    let before = std::mem::replace(&mut service.replicas, to.replicas);
    service.note(&format!("info scaled from {before} to {} replicas", to.replicas));
    answer(format!("{name} went from {before} to {} replicas.", to.replicas))
}

async fn deploy_status(State(estate): State<Shared>, Path(name): Path<String>) -> Answer {
    let mut estate = estate.lock();
    let service = &*estate.service(&name)?;
    let row = |(env, versions): (_, &Vec<String>)| json!({"env": env, "version": versions.last(), "replicas": service.replicas});
    answer(Value::from_iter(service.versions.iter().map(row)))
}

#[derive(Deserialize)]
struct Deploy {
    env: Environment,
    version: Option<String>,
}

async fn deploy(State(estate): State<Shared>, Path(name): Path<String>, Json(to): Json<Deploy>) -> Answer {
    let mut estate = estate.lock();
    let service = estate.service(&name)?;
    let version = to.version.unwrap_or_else(|| service.newest_build.clone());
    service.versions.entry(to.env).or_default().push(version.clone());
    service.note(&format!("info deployed {version} to {}", to.env));
    answer(format!("{name} {version} is now in {}.", to.env))
}

async fn roll_back(State(estate): State<Shared>, Path(name): Path<String>, Json(of): Json<Deploy>) -> Answer {
    let mut estate = estate.lock();
    let (service, env) = (estate.service(&name)?, of.env);
    let versions = service.versions.entry(env).or_default();
    let [.., previous, current] = versions.as_slice() else {
        let none = format!("{name} has no earlier version in {env}.");
        return Err(Problem::new(StatusCode::CONFLICT, none).into());
    };
    let change = format!("from {current} to {previous} in {env}");
    versions.pop();
    service.note(&format!("warn rolled back {change}"));
    answer(format!("{name} went back {change}."))
}

#[derive(Deserialize)]
struct Search {
    query: String,
}

async fn search_logs(
    State(estate): State<Shared>,
    Path(name): Path<String>,
    Query(Search { query }): Query<Search>,
) -> Answer {
    let wanted = query.to_lowercase();
    let mut found = estate.lock().service(&name)?.log.clone();
    found.retain(|line| line.to_lowercase().contains(&wanted));
    if found.is_empty() {
        answer(format!("Nothing in the log of {name} has {query}."))
    } else {
        answer(found)
    }
}

async fn list_flags(State(estate): State<Shared>) -> Answer {
    answer(Value::from_iter(
        estate.lock().flags.iter().map(|(flag, state)| json!({"flag": flag, "state": state})),
    ))
}

#[derive(Deserialize)]
struct Setting {
    state: Switch,
}

async fn set_flag(State(estate): State<Shared>, Path(flag): Path<String>, Json(to): Json<Setting>) -> Answer {
    *find(&mut estate.lock().flags, "flag", &flag)? = to.state;
    answer(format!("{flag} is now {}.", to.state))
}

async fn purge(State(estate): State<Shared>, Path(key): Path<String>) -> Answer {
    let was_cached = estate.lock().cache.shift_remove(&key);
    answer(format!("{key} {} the cache.", if was_cached { "was dropped from" } else { "was not in" }))
}

async fn on_call(State(estate): State<Shared>, Path(team): Path<String>) -> Answer {
    answer(json!({"person": find(&mut estate.lock().rotas, "team", &team)?}))
}

async fn list_repos(State(estate): State<Shared>) -> Answer {
    answer(Value::from_iter(estate.lock().repos.keys().cloned()))
}

#[derive(Deserialize)]
struct Repo {
    repo: String,
}

async fn onboard(State(estate): State<Shared>, Json(Repo { repo }): Json<Repo>) -> Answer {
    estate.lock().repos.entry(repo.to_lowercase()).or_default();
    answer(format!("{repo} is onboarded."))
}

async fn offboard(State(estate): State<Shared>, Path(repo): Path<String>) -> Answer {
    let mut estate = estate.lock();
    let builds = *estate.builds_of(&repo)?;
    estate.repos.shift_remove(&repo.to_lowercase());
    answer(format!("{repo} is gone, with its {builds} builds."))
}

#[derive(Deserialize)]
struct Revision {
    repo: String,
    #[serde(rename = "ref")]
    name: String,
}

async fn test(State(estate): State<Shared>, Json(Revision { repo, name }): Json<Revision>) -> Answer {
    estate.lock().builds_of(&repo)?;
    answer(format!("The tests of {repo} pass at {name}."))
}

async fn build(State(estate): State<Shared>, Json(Revision { repo, name }): Json<Revision>) -> Answer {
    let mut estate = estate.lock();
    let builds = estate.builds_of(&repo)?;
    *builds += 1;
    answer(format!("Build {builds} of {repo} at {name} is ready."))
}
