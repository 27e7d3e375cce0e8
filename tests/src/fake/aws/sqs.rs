//! Standard queues: a received message is hidden, comes back unless deleted, and at last is moved aside.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use usher_adapters::services::random_token;

use super::{Refusal, text};
use crate::fake::queue::is_sendable;

struct Message {
    id: String,
    body: String,
    /// Of its latest delivery; an older one no longer works.
    receipt: String,
    receives: u64,
    visible_at: Instant,
}

struct Queue {
    messages: Vec<Message>,
    visibility: Duration,
    /// The dead-letter queue's name, and how many receives come before it.
    redrive: Option<(String, u64)>,
}

#[derive(Default)]
pub struct Queues(HashMap<String, Queue>);

/// From a URL or an ARN.
fn name_in(address: &str) -> &str {
    address.rsplit(['/', ':']).next().unwrap_or_default()
}

impl Queues {
    pub fn answer(&mut self, operation: &str, input: &Value) -> Result<Value, Refusal> {
        if operation == "CreateQueue" {
            return self.create(text(input, "QueueName")?, &input["Attributes"]);
        }
        let queue = self.0.get_mut(name_in(text(input, "QueueUrl")?)).ok_or("QueueDoesNotExist")?;
        let held = |queue: &Queue| {
            let receipt = text(input, "ReceiptHandle")?;
            queue
                .messages
                .iter()
                .position(|message| message.receipt == receipt)
                .ok_or("ReceiptHandleIsInvalid")
        };
        match operation {
            "SendMessage" => {
                let body = Some(text(input, "MessageBody")?).filter(|body| is_sendable(body));
                let (id, body) = (random_token(), body.ok_or("InvalidMessageContents")?.to_owned());
                let output = json!({"MessageId": id});
                queue.messages.push(Message {
                    id,
                    body,
                    receipt: String::new(),
                    receives: 0,
                    visible_at: Instant::now(),
                });
                Ok(output)
            }
            "ReceiveMessage" => {
                let (dead, output) = (queue.take_dead(), queue.receive());
                if let Some((name, _)) = queue.redrive.clone() {
                    self.0.get_mut(&name).ok_or("QueueDoesNotExist")?.messages.extend(dead);
                }
                Ok(output)
            }
            "DeleteMessage" => held(queue).map(|at| queue.messages.remove(at)).and(Ok(json!({}))),
            "ChangeMessageVisibility" => {
                let (at, seconds) =
                    (held(queue)?, input["VisibilityTimeout"].as_u64().ok_or("ValidationException")?);
                queue.messages[at].visible_at = Instant::now() + Duration::from_secs(seconds);
                Ok(json!({}))
            }
            _ => Err("InvalidAction"),
        }
    }

    fn create(&mut self, name: &str, attributes: &Value) -> Result<Value, Refusal> {
        let seconds = text(attributes, "VisibilityTimeout")?.parse().or(Err("InvalidAttributeValue"))?;
        let redrive = attributes["RedrivePolicy"].as_str().and_then(|policy| {
            let policy: Value = serde_json::from_str(policy).ok()?;
            Some((
                name_in(policy["deadLetterTargetArn"].as_str()?).to_owned(),
                policy["maxReceiveCount"].as_u64()?,
            ))
        });
        self.0.insert(
            name.to_owned(),
            Queue { messages: Vec::new(), visibility: Duration::from_secs(seconds), redrive },
        );
        Ok(json!({}))
    }
}

impl Queue {
    fn take_dead(&mut self) -> Vec<Message> {
        let limit = self.redrive.as_ref().map_or(u64::MAX, |(_, limit)| *limit);
        let is_dead =
            |message: &mut Message| message.visible_at <= Instant::now() && message.receives >= limit;
        self.messages.extract_if(.., is_dead).collect()
    }

    fn receive(&mut self) -> Value {
        let Some(message) = self.messages.iter_mut().find(|message| message.visible_at <= Instant::now())
        else {
            return json!({});
        };
        (message.receipt, message.visible_at) = (random_token(), Instant::now() + self.visibility);
        message.receives += 1;
        json!({"Messages": [{
            "MessageId": message.id, "ReceiptHandle": message.receipt, "Body": message.body,
            "Attributes": {"ApproximateReceiveCount": message.receives.to_string()},
        }]})
    }
}
