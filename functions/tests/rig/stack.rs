//! The template's tables, queues and functions, and the part of Lambda that joins them.

use std::collections::HashMap;
use std::fs::File;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::{Value, json};
use tokio::process::Command;
use usher_core::common::text::bare;
use usher_tests::fake::aws::{Endpoint, REGION};
use usher_tests::fake::lambda::{Fault, Sandbox, queue_event};
use usher_tests::fake::{Breaches, serve};

use crate::account::Account;
use crate::policy::{Access, Role};
use crate::template::{Template, each, fields};

const FUNCTION: &str = "AWS::Serverless::Function";
pub const BINARIES: [(&str, &str); 5] = [
    ("Ingest", env!("CARGO_BIN_EXE_usher-ingest")),
    ("Route", env!("CARGO_BIN_EXE_usher-route")),
    ("Verify", env!("CARGO_BIN_EXE_usher-verify")),
    ("Execute", env!("CARGO_BIN_EXE_usher-execute")),
    ("Replay", env!("CARGO_BIN_EXE_usher-replay")),
];

/// `USHER_SAM_BUILD` names the folder that `sam build` filled, to test what would be deployed.
fn binary(function: &str) -> PathBuf {
    match std::env::var_os("USHER_SAM_BUILD") {
        Some(folder) => PathBuf::from(folder).join(function).join("bootstrap"),
        None => HashMap::from(BINARIES)[function].into(),
    }
}

pub struct Outside {
    pub sqs: Endpoint,
    pub ssm: Endpoint,
    pub lambda: String,
    pub bedrock: String,
}

pub struct Stack {
    pub template: Template,
    pub account: Arc<Account>,
    pub dynamodb: Endpoint,
    pub outside: Outside,
    /// Functions that die as they start.
    pub broken: Vec<&'static str>,
    /// Messages that were received and not deleted: each one's queue and receipt.
    pub in_flight: Mutex<Vec<(String, Value)>>,
    /// The functions, in the order in which they were invoked.
    pub invoked: Mutex<Vec<String>>,
    /// Each function with a queue that invokes it.
    mappings: Vec<(String, String)>,
    warm: Mutex<HashMap<String, Sandbox>>,
    aws_url: String,
    /// Stands for the layer, and holds what the functions print.
    folder: tempfile::TempDir,
}

/// A table of the template, as `CreateTable` takes it.
pub fn table_definition(template: &Template, table: &str) -> Value {
    let later = ["TimeToLiveSpecification", "PointInTimeRecoverySpecification"];
    let properties = template.properties(table);
    fields(&properties)
        .filter(|(key, _)| !later.contains(&key.as_str()))
        .map(|(key, value)| (key, value.clone()))
        .collect()
}

impl Stack {
    pub async fn create(
        template: Template,
        configuration: &str,
        outside: Outside,
        breaches: Breaches,
    ) -> Self {
        let dynamodb = Endpoint::dynamodb().await;
        for table in template.of_type("AWS::DynamoDB::Table") {
            dynamodb.call("CreateTable", table_definition(&template, table)).await;
        }
        let mut queues = template.of_type("AWS::SQS::Queue");
        queues.sort_by_key(|queue| template.properties(queue)["RedrivePolicy"].is_object());
        for queue in queues {
            let properties = template.properties(queue);
            let attributes: Value = fields(&properties).map(|(key, value)| (key, bare(value))).collect();
            let name = template.attribute(queue, "QueueName");
            outside.sqs.call("CreateQueue", json!({"QueueName": name, "Attributes": attributes})).await;
        }

        let functions = template.of_type(FUNCTION);
        let services = [
            ("dynamodb", &dynamodb.url),
            ("sqs", &outside.sqs.url),
            ("ssm", &outside.ssm.url),
            ("lambda", &outside.lambda),
            ("bedrock", &outside.bedrock),
        ];
        let account = Arc::new(Account {
            roles: functions.iter().map(|name| (name.to_string(), Role::of(name, &template))).collect(),
            services: services.map(|(service, url)| (service, url.clone())).into(),
            breaches,
            calls: Mutex::default(),
            http: Default::default(),
        });
        let mut mappings = Vec::new();
        for function in functions {
            for queue in template.sources(function) {
                // Lambda polls under the function's role.
                for action in ["sqs:ReceiveMessage", "sqs:DeleteMessage", "sqs:GetQueueAttributes"] {
                    account.admit(function, Access::new(action, template.attribute(queue, "Arn")));
                }
                mappings.push((function.to_owned(), queue.to_owned()));
            }
        }
        let (aws_url, folder) = (serve(|_| account.clone().router()).await, tempfile::tempdir().unwrap());
        std::fs::write(folder.path().join("usher.toml"), configuration).unwrap();
        let (broken, in_flight, invoked, warm) = Default::default();
        Self {
            template,
            account,
            dynamodb,
            outside,
            broken,
            in_flight,
            invoked,
            mappings,
            warm,
            aws_url,
            folder,
        }
    }

    pub async fn store_secret(&self, name: &str, value: &str) {
        let name = format!("{}/{name}", usher::stack::Stack::new(&self.template.stack).secrets_path());
        let input = json!({"Name": name, "Value": value, "Type": "SecureString", "Overwrite": true});
        self.outside.ssm.call("PutParameter", input).await;
    }

    /// Dropping the future before it is done kills the process.
    pub async fn invoke(&self, function: &str, event: &Value) -> Result<Value, Fault> {
        self.invoked.lock().unwrap().push(function.to_owned());
        let warm = self.warm.lock().unwrap().remove(function);
        let mut sandbox = match warm {
            Some(sandbox) => sandbox,
            None => self.start(function).await,
        };
        let outcome = sandbox.invoke(event).await;
        if matches!(outcome, Ok(_) | Err(Fault::Reported(_))) {
            self.warm.lock().unwrap().insert(function.to_owned(), sandbox);
        }
        outcome
    }

    async fn start(&self, function: &str) -> Sandbox {
        let layer = if self.broken.contains(&function) {
            "/nowhere".into()
        } else {
            self.folder.path().to_string_lossy()
        };
        let output =
            File::options().create(true).append(true).open(self.folder.path().join("output")).unwrap();
        let mut command = Command::new(binary(function));
        command.env_clear().stdout(output.try_clone().unwrap()).stderr(output);
        for (name, value) in self.template.environment(function) {
            command.env(name, bare(&value).replace("/opt", &layer));
        }
        command.envs([
            ("AWS_REGION", REGION),
            ("AWS_ACCESS_KEY_ID", function),
            ("AWS_SECRET_ACCESS_KEY", "tests"),
            ("AWS_ENDPOINT_URL", &self.aws_url),
        ]);
        let timeout = self.template.properties(function)["Timeout"].as_u64().unwrap();
        Sandbox::start(command, Duration::from_secs(timeout)).await
    }

    /// Every process ends, as after a deployment or a quiet hour.
    pub fn go_cold(&self) {
        self.warm.lock().unwrap().clear();
    }

    /// What all the functions have written to their logs.
    pub fn output(&self) -> String {
        std::fs::read_to_string(self.folder.path().join("output")).unwrap_or_default()
    }

    pub async fn queue_call(&self, operation: &str, queue: &str, mut input: Value) -> Value {
        input["QueueUrl"] = self.template.reference(queue);
        self.outside.sqs.call(operation, input).await
    }

    /// Delivers messages until none is visible.
    pub async fn work(&self) {
        let mut is_busy = true;
        while std::mem::take(&mut is_busy) {
            for (function, queue) in &self.mappings {
                for message in each(&self.queue_call("ReceiveMessage", queue, json!({})).await["Messages"]) {
                    self.deliver(function, queue, message).await;
                    is_busy = true;
                }
            }
        }
    }

    async fn deliver(&self, function: &str, queue: &str, message: &Value) {
        let receipt = &message["ReceiptHandle"];
        self.in_flight.lock().unwrap().push((queue.to_owned(), receipt.clone()));
        let arn = self.template.attribute(queue, "Arn");
        let mut event = queue_event(&arn, &bare(&message["MessageId"]), &bare(&message["Body"]));
        event["Records"][0]["receiptHandle"] = receipt.clone();
        if message["Attributes"].is_object() {
            event["Records"][0]["attributes"] = message["Attributes"].clone();
        }
        if self
            .invoke(function, &event)
            .await
            .is_ok_and(|answer| each(&answer["batchItemFailures"]).is_empty())
        {
            self.queue_call("DeleteMessage", queue, json!({"ReceiptHandle": receipt})).await;
            self.in_flight.lock().unwrap().retain(|(_, held)| held != receipt);
        }
    }

    /// As if the visibility timeout had passed: hidden messages return, and leases are that much older.
    pub async fn outwait_visibility(&self) {
        let hidden = std::mem::take(&mut *self.in_flight.lock().unwrap());
        let seconds = |queue: &str| self.template.properties(queue)["VisibilityTimeout"].as_u64().unwrap();
        let passed = hidden.iter().map(|(queue, _)| seconds(queue)).max().expect("no message is hidden");
        let table = self.template.reference("State");
        let stored = self.dynamodb.call("Scan", json!({"TableName": table})).await;
        for item in each(&stored["Items"]).iter().filter(|item| item["lease"].is_object()) {
            let update = json!({
                "TableName": table, "Key": {"pk": item["pk"], "sk": item["sk"]},
                "UpdateExpression": "SET #lease = #lease - :passed", "ExpressionAttributeNames": {"#lease": "lease"},
                "ExpressionAttributeValues": {":passed": {"N": (passed * 1000).to_string()}},
            });
            self.dynamodb.call("UpdateItem", update).await;
        }
        for (queue, receipt) in hidden {
            let input = json!({"ReceiptHandle": receipt, "VisibilityTimeout": 0});
            self.queue_call("ChangeMessageVisibility", &queue, input).await;
        }
    }

    /// The schedule fires.
    pub async fn sweep(&self) {
        let target = &self.template.properties("Sweep")["Targets"][0];
        self.send_to_target(target, target["Input"].as_str().unwrap()).await;
    }

    /// As an EventBridge rule does.
    pub async fn send_to_target(&self, target: &Value, body: &str) {
        self.queue_call("SendMessage", self.template.named_by(&target["Arn"]), json!({"MessageBody": body}))
            .await;
        self.work().await;
    }
}
