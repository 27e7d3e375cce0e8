//! A folder whose configuration points at fakes, and a stack called `door` beside it.

use std::io::Write;
use std::process::Stdio;

use axum::Json;
use serde_json::{Value, json};
use usher::stack::{Grants, Stack};
use usher_adapters::services::Clock;
use usher_adapters::store::Store;
use usher_core::config::Config;
use usher_tests::fake::aws::{Endpoint, REGION};
use usher_tests::fake::backend::FakeBackend;
use usher_tests::fake::model::FakeModel;
use usher_tests::fake::{Breaches, serve};

use crate::folder::{Folder, Ran};

pub const ENV: &str = "USHER_CLICK_KEYS=the-click-key-of-somebodys-own-laptop\nSLACK_SIGNING_SECRET=signing-secret\n\
    SLACK_BOT_TOKEN=bot-token\nOPS_TOKEN=ops-token\n";
pub const SCOPES: &str = "app_mentions:read,channels:history,chat:write,commands,files:write,groups:history,\
    im:history,im:write,mpim:history,reactions:write,users:read";

const FILE: &str = r#"
[model]
provider = "openai"
name = "scripted"
base_url = "{model}/v1"

[slack]
team = "T0HOME"
api_url = "{chat}"

[roles.staff]
members = ["slack:*"]
allow = ["*:read"]

[backends.ops]
kind = "http"
url = "{backend}/hooks/ops"
bearer = "OPS_TOKEN"

[commands."flag list"]
description = "List the flags."
effect = "read"
call = { backend = "ops", method = "GET", path = "/flags" }
"#;

pub struct Site {
    pub folder: Folder,
    pub model: FakeModel,
    /// Slack's API, or Discord's.
    pub chat: FakeBackend,
    /// Also Lambda's API.
    pub backend: FakeBackend,
    pub backend_url: String,
    pub ssm: Endpoint,
    dynamodb: Endpoint,
}

impl Site {
    pub async fn new() -> Self {
        let (chat, backend) = (FakeBackend::default(), FakeBackend::default());
        let (folder, model) = (Folder::new(), FakeModel::new(Breaches::default(), Clock::default()));
        let (chat_url, backend_url) = (serve(|_| chat.router()).await, serve(|_| backend.router()).await);
        let file = FILE.replace("{model}", &serve(|_| model.router()).await).replace("{chat}", &chat_url);
        folder.write("usher.toml", &file.replace("{backend}", &backend_url));
        folder.write(".env", ENV);
        let (ssm, dynamodb) = (Endpoint::ssm().await, Endpoint::dynamodb().await);
        Self { folder, model, chat, backend, backend_url, ssm, dynamodb }
    }

    pub fn change(&self, from: &str, to: &str) {
        let file = self.folder.read("usher.toml");
        assert!(file.contains(from), "the file has no {from}");
        self.folder.write("usher.toml", &file.replacen(from, to, 1));
    }

    pub fn add(&self, tables: &str) {
        self.folder.write("usher.toml", &format!("{}\n{tables}", self.folder.read("usher.toml")));
    }

    pub fn config(&self) -> Config {
        Config::load(&self.folder.read("usher.toml")).unwrap()
    }

    pub fn slack_knows_the_token(&self, team: &str, scopes: &str) {
        let identity = json!({"ok": true, "team_id": team, "team": "Example", "user": "usher"});
        self.chat.responds(([("x-oauth-scopes", scopes.to_owned())], Json(identity)));
    }

    /// With the parameters that the configuration now needs.
    pub async fn deploy(&self, url: &str) -> Store {
        let deployment = json!({"url": url, "grants": Grants::of(&self.config())}).to_string();
        let parameter = json!({"Name": "/usher/door/deployment.json", "Type": "String", "Value": deployment});
        self.ssm.call("PutParameter", parameter).await;
        let sdk = aws_sdk_dynamodb::Config::builder()
            .region(aws_config::Region::new(REGION))
            .endpoint_url(&self.dynamodb.url)
            .credentials_provider(aws_sdk_dynamodb::config::Credentials::new(
                "tests", "tests", None, None, "tests",
            ));
        let client = aws_sdk_dynamodb::Client::from_conf(sdk.build());
        let store = Store::new(|| client, Stack::new("door").tables(), Clock::default());
        store.create_tables().await.unwrap();
        store
    }

    pub async fn stored(&self, secret: &str) -> String {
        let input = json!({"Name": format!("/usher/door/{secret}"), "WithDecryption": true});
        let found: Value = self.ssm.call("GetParameter", input).await;
        assert_eq!(found["Parameter"]["Type"], "SecureString");
        found["Parameter"]["Value"].as_str().unwrap().to_owned()
    }

    pub fn usher(&self, line: &str) -> Ran {
        self.piping("", line)
    }

    /// Nothing that it prints may hold a secret.
    pub fn piping(&self, input: &str, line: &str) -> Ran {
        let mut command = self.folder.command(&line.split(' ').collect::<Vec<_>>());
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).envs([
            ("PATH", &*self.folder.0.path().join("bin").to_string_lossy()),
            ("AWS_REGION", REGION),
            ("AWS_ACCESS_KEY_ID", "tests"),
            ("AWS_SECRET_ACCESS_KEY", "tests"),
            ("AWS_ENDPOINT_URL", &self.backend_url),
            ("AWS_ENDPOINT_URL_SSM", &self.ssm.url),
            ("AWS_ENDPOINT_URL_DYNAMODB", &self.dynamodb.url),
        ]);
        let mut child = command.spawn().unwrap();
        // A command that refuses its arguments may have gone before it reads.
        let _ = child.stdin.take().unwrap().write_all(input.as_bytes());
        let output = child.wait_with_output().unwrap();
        let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        let env = self.folder.read(".env");
        for secret in env.lines().filter_map(|line| Some(line.split_once('=')?.1)).chain(input.lines()) {
            assert!(!out.contains(secret) && !err.contains(secret), "{out}{err}");
        }
        Ran { code: output.status.code().unwrap(), out, err }
    }
}
