//! Sits between the SDK and dynoxide, to watch what is stored and to fail on purpose.

use std::sync::{Arc, Mutex};

use aws_smithy_runtime_api::client::http::{HttpConnector, HttpConnectorFuture};
use aws_smithy_runtime_api::client::orchestrator::HttpRequest;
use usher::local::database::{Embedded, parts_of, response_of};

#[derive(Clone, Debug)]
pub struct Exchange {
    pub operation: String,
    pub request: String,
    pub response: String,
}

type Outage = Box<dyn Fn(&str) -> bool + Send>;

#[derive(Clone)]
pub struct Tap {
    embedded: Embedded,
    seen: Arc<Mutex<Vec<Exchange>>>,
    outage: Arc<Mutex<Option<Outage>>>,
}

impl std::fmt::Debug for Tap {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Tap")
    }
}

impl Tap {
    pub fn new(embedded: Embedded) -> Self {
        Self { embedded, seen: Arc::default(), outage: Arc::default() }
    }

    /// Every call since the last look.
    pub fn take(&self) -> Vec<Exchange> {
        std::mem::take(&mut self.seen.lock().unwrap())
    }

    /// All that a table holds, in DynamoDB's JSON.
    pub fn items(&self, table: &str) -> Vec<serde_json::Value> {
        let scan = serde_json::from_value(serde_json::json!({"TableName": table})).unwrap();
        serde_json::to_value(self.embedded.database().scan(scan).unwrap()).unwrap()["Items"]
            .as_array()
            .unwrap()
            .clone()
    }

    /// Fails each request whose body this picks out, until [`Tap::recover`].
    pub fn fail(&self, when: impl Fn(&str) -> bool + Send + 'static) {
        *self.outage.lock().unwrap() = Some(Box::new(when));
    }

    pub fn recover(&self) {
        *self.outage.lock().unwrap() = None;
    }
}

impl HttpConnector for Tap {
    fn call(&self, request: HttpRequest) -> HttpConnectorFuture {
        let (operation, body) = parts_of(&request);
        let request = String::from_utf8_lossy(body).into_owned();
        let answer = match self.outage.lock().unwrap().as_ref().is_some_and(|fails| fails(&request)) {
            true => (400, r#"{"__type": "com.amazonaws.dynamodb.v20120810#ResourceNotFoundException", "message": "down"}"#.to_owned()),
            false => self.embedded.answer(operation, body),
        };
        self.seen.lock().unwrap().push(Exchange {
            operation: operation.to_owned(),
            request,
            response: answer.1.clone(),
        });
        // Yielding lets two jobs of one test interleave between their store calls.
        HttpConnectorFuture::new(async {
            tokio::task::yield_now().await;
            response_of(answer)
        })
    }
}
