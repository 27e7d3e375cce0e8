//! The one address that the functions take for AWS. It checks each call against the caller's role,
//! and passes it on to the service.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use axum::Router;
use axum::body::Bytes;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};
use usher_adapters::services::Http;
use usher_core::common::text::bare;
use usher_tests::fake::Breaches;
use usher_tests::fake::aws::{REGION, operation};

use crate::policy::{Access, Role};
use crate::template::{each, fields};

pub struct Account {
    /// By function, whose name is its access key.
    pub roles: HashMap<String, Role>,
    /// By signing name.
    pub services: HashMap<&'static str, String>,
    pub breaches: Breaches,
    pub calls: Mutex<Vec<(String, Access)>>,
    pub http: Http,
}

impl Account {
    pub fn router(self: Arc<Self>) -> Router {
        Router::new().fallback(pass).with_state(self)
    }

    pub fn admit(&self, function: &str, access: Access) -> bool {
        let is_allowed = self.roles[function].allows(&access);
        if !is_allowed {
            self.breaches.note(format!("the role of {function} denies {access:?}"));
        }
        self.calls.lock().unwrap().push((function.to_owned(), access));
        is_allowed
    }
}

async fn pass(State(account): State<Arc<Account>>, uri: Uri, headers: HeaderMap, body: Bytes) -> Response {
    let credential = headers["authorization"].to_str().unwrap().split_once("Credential=").unwrap().1;
    let [function, _, _, service, ..] = credential.split('/').collect::<Vec<_>>()[..] else {
        panic!("{credential} is no credential")
    };
    let (input, target) = (serde_json::from_slice(&body).unwrap(), operation(&headers).unwrap_or_default());
    let (action, segment) = (format!("{service}:{target}"), |at| uri.path().split('/').nth(at).unwrap());
    let accesses = match service {
        "dynamodb" => table_accesses(target, &input),
        "sqs" => vec![Access::in_account(&action, bare(&input["QueueUrl"]).rsplit('/').next().unwrap())],
        "ssm" => vec![Access::in_account(&action, &format!("parameter{}", bare(&input["Name"])))],
        "lambda" => vec![Access::in_account("lambda:InvokeFunction", &format!("function:{}", segment(3)))],
        "bedrock" => {
            vec![Access::new(
                "bedrock:InvokeModel",
                format!("arn:aws:bedrock:{REGION}::foundation-model/{}", segment(2)),
            )]
        }
        other => panic!("the rig has no {other}"),
    };
    if !accesses.into_iter().all(|access| account.admit(function, access)) {
        return (StatusCode::BAD_REQUEST, json!({"__type": "AccessDeniedException"}).to_string())
            .into_response();
    }
    let url = format!("{}{uri}", account.services[service]).parse().unwrap();
    let response = account.http.post(url).headers(headers.clone()).body(body).send().await.unwrap();
    (response.status(), response.bytes().await.unwrap()).into_response()
}

/// A transaction needs no permission of its own, but that of each write in it.
fn table_accesses(operation: &str, input: &Value) -> Vec<Access> {
    let access = |operation: &str, table: &str, holders: &[Value]| Access {
        keys: holders.iter().map(|holder| bare(&holder["pk"]["S"])).collect(),
        ..Access::in_account(&format!("dynamodb:{operation}"), &format!("table/{table}"))
    };
    let table = bare(&input["TableName"]);
    match operation {
        "TransactWriteItems" => each(&input["TransactItems"])
            .iter()
            .flat_map(fields)
            .flat_map(|(kind, write)| table_accesses(&format!("{kind}Item"), write))
            .collect(),
        "BatchGetItem" => fields(&input["RequestItems"])
            .map(|(table, wanted)| access(operation, table, each(&wanted["Keys"])))
            .collect(),
        "Query" => {
            let index =
                input["IndexName"].as_str().map(|index| format!("/index/{index}")).unwrap_or_default();
            let key = &input["ExpressionAttributeValues"][":pk"];
            vec![access(operation, &(table + &index), &[json!({"pk": key})])]
        }
        _ => vec![access(operation, &table, each(input.get("Item").unwrap_or(&input["Key"])))],
    }
}
