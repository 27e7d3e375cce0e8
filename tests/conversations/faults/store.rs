//! dynoxide behind the real SDK, with the failures of DynamoDB that it does not have.

use std::sync::Arc;

use aws_smithy_runtime_api::client::http::{HttpConnector, HttpConnectorFuture};
use aws_smithy_runtime_api::client::orchestrator::HttpRequest;
use aws_smithy_runtime_api::client::result::ConnectorError;
use serde_json::{Value, json};
use usher::local::database::{Embedded, parts_of, response_of};
use usher_core::common::ids::RequestId;
use usher_core::log::{Entry, Record};

use super::chaos::{Chaos, Fault, Flaw, Service};

pub struct ShakyStore {
    pub embedded: Embedded,
    pub chaos: Arc<Chaos>,
}

impl std::fmt::Debug for ShakyStore {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("ShakyStore")
    }
}

/// A request's entries as they are stored, each with the rank of the step that wrote it.
pub fn entries(embedded: &Embedded, request: &RequestId) -> Vec<(u8, Entry)> {
    let key = json!({":pk": {"S": format!("request#{request}")}});
    let query =
        json!({"TableName": "log", "KeyConditionExpression": "pk = :pk", "ExpressionAttributeValues": key});
    let found: Value =
        serde_json::from_str(&embedded.answer("Query", query.to_string().as_bytes()).1).unwrap();
    let entries = |item: &Value| {
        let mut records: Vec<Record> =
            serde_json::from_str(item["earlier"]["S"].as_str().unwrap_or("[]")).unwrap();
        records.push(serde_json::from_str(item["body"]["S"].as_str().unwrap()).unwrap());
        let rank: u8 = item["sk"]["S"].as_str().unwrap()[..2].parse().unwrap();
        records.into_iter().map(move |record| (rank, record.entry))
    };
    found["Items"].as_array().unwrap().iter().flat_map(entries).collect()
}

fn refusal(fault: Fault, operation: &str, body: &[u8]) -> (u16, String) {
    let error =
        |name: &str| json!({"__type": format!("com.amazonaws.dynamodb.v20120810#{name}"), "message": name});
    let cancelled = |code| {
        let mut reasons =
            vec![json!({"Code": "None"}); parse(body)["TransactItems"].as_array().unwrap().len()];
        reasons[0] = json!({"Code": code});
        let mut error = error("TransactionCanceledException");
        error["CancellationReasons"] = reasons.into();
        error
    };
    let (status, error) = match (fault, operation) {
        (Fault::Conflict, "TransactWriteItems") => (400, cancelled("TransactionConflict")),
        (Fault::Throttle, "TransactWriteItems") => (400, cancelled("ThrottlingError")),
        (Fault::Conflict, "UpdateItem" | "PutItem") => (400, error("TransactionConflictException")),
        (Fault::Conflict | Fault::Throttle, "BatchGetItem") => {
            (200, json!({"Responses": {}, "UnprocessedKeys": parse(body)["RequestItems"]}))
        }
        (Fault::Conflict | Fault::Throttle, _) => (400, error("ThrottlingException")),
        _ => (500, error("InternalServerError")),
    };
    (status, error.to_string())
}

fn parse(body: &[u8]) -> Value {
    serde_json::from_slice(body).unwrap()
}

fn spoil(request: &mut Value, flaw: Flaw) {
    if let (Flaw::StoreIgnoresConditions, Some(Value::String(condition))) =
        (flaw, request.get_mut("ConditionExpression"))
    {
        condition.push_str(" OR attribute_exists(pk)");
    }
    if let Some(Value::Array(writes)) = request.get_mut("TransactItems") {
        let is_start = |write: &Value| write.to_string().contains(r#"\"entry\":\"started\""#);
        writes.retain(|write| flaw != Flaw::LogDropsStarts || !is_start(write));
        let inner = writes.iter_mut().filter_map(Value::as_object_mut).flat_map(|write| write.values_mut());
        inner.for_each(|write| spoil(write, flaw));
    }
}

impl HttpConnector for ShakyStore {
    fn call(&self, request: HttpRequest) -> HttpConnectorFuture {
        let (embedded, chaos) = (self.embedded.clone(), self.chaos.clone());
        HttpConnectorFuture::new(async move {
            // Functions that run side by side take turns at their store calls, unevenly.
            for _ in 0..chaos.below(3) {
                tokio::task::yield_now().await;
            }
            let ((operation, body), fault) = (parts_of(&request), chaos.fault(Service::Store));
            let answer = match (fault.filter(|fault| !fault.lands()), chaos.flaw) {
                (Some(fault), _) => refusal(fault, operation, body),
                (None, None) => embedded.answer(operation, body),
                (None, Some(flaw)) => {
                    let mut spoilt = parse(body);
                    spoil(&mut spoilt, flaw);
                    embedded.answer(operation, spoilt.to_string().as_bytes())
                }
            };
            chaos.kill_on(fault).await;
            match fault {
                Some(Fault::LostAnswer) => Err(ConnectorError::io("the connection was reset".into())),
                _ => response_of(answer),
            }
        })
    }
}
