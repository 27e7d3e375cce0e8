//! `usher serve --stack`, on DynamoDB, SQS and Parameter Store.

use std::collections::HashSet;

use aws_sdk_dynamodb::config::{Credentials, Region};
use serde_json::{Value, json};
use usher::stack::Stack;
use usher_adapters::job::Stage;
use usher_adapters::queue::QueueName;
use usher_adapters::services::Clock;
use usher_adapters::store::{Reader, Store};
use usher_eval::replay::{Bookmark, Summary, save_bookmark};
use usher_tests::fake::aws::{Endpoint, REGION};
use usher_tests::{ANA, Said, Setup};

use crate::process::{Process, Site};

struct Account {
    site: Site,
    store: Store,
    sqs: Endpoint,
    ssm: Endpoint,
    dynamodb: Endpoint,
}

fn url_of(queue: QueueName) -> String {
    format!("http://127.0.0.1/123456789012/door-{queue}")
}

impl Account {
    /// With a stack called `door`, whose secrets are nowhere else.
    async fn new() -> Self {
        let (sqs, ssm, dynamodb) = (Endpoint::sqs().await, Endpoint::ssm().await, Endpoint::dynamodb().await);
        for queue in QueueName::all() {
            let attributes = json!({"VisibilityTimeout": queue.stage().visibility().as_secs().to_string()});
            sqs.call("CreateQueue", json!({"QueueName": format!("door-{queue}"), "Attributes": attributes}))
                .await;
        }
        let queues: Value = QueueName::all().map(|queue| (queue.to_string(), url_of(queue))).collect();
        let deployment = json!({"url": "https://door.example.org/", "grants": {}, "queues": queues});
        for (name, value) in Setup::default().secret("deployment.json", &deployment.to_string()).secrets {
            let name = format!("/usher/door/{name}");
            ssm.call("PutParameter", json!({"Name": name, "Value": value, "Type": "SecureString"})).await;
        }
        let sdk = aws_sdk_dynamodb::Config::builder().region(Region::new(REGION)).endpoint_url(&dynamodb.url);
        let sdk = sdk.credentials_provider(Credentials::new("tests", "tests", None, None, "tests")).build();
        let connect = || aws_sdk_dynamodb::Client::from_conf(sdk);
        let store = Store::new(connect, Stack::new("door").tables(), Clock::default());
        store.create_tables().await.unwrap();
        let site = Site::new().await;
        site.folder.write(".env", "");
        Self { site, store, sqs, ssm, dynamodb }
    }

    fn serve(&self, stages: &str) -> Process {
        Process::start(
            self.site.serve_command(&["--stack", "door", "--stages", stages]).envs(self.environment()),
        )
    }

    fn environment(&self) -> [(&str, &str); 6] {
        [
            ("AWS_REGION", REGION),
            ("AWS_ACCESS_KEY_ID", "tests"),
            ("AWS_SECRET_ACCESS_KEY", "tests"),
            ("AWS_ENDPOINT_URL", &self.ssm.url),
            ("AWS_ENDPOINT_URL_SQS", &self.sqs.url),
            ("AWS_ENDPOINT_URL_DYNAMODB", &self.dynamodb.url),
        ]
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn replicas_share_the_work_and_run_an_offer_once() {
    let account = Account::new().await;
    let (site, mut replicas) = (&account.site, [account.serve("all"), account.serve("all")]);
    for replica in replicas.iter().cycle().take(6) {
        replica.post(site.mention("please deploy_status service api")).await;
    }
    let mut threads = HashSet::new();
    for _ in 0..6 {
        assert!(threads.insert(site.hears("ok").await.native["thread_ts"].to_string()));
    }
    site.called(6).await;

    replicas[0].post(site.mention("cache purge home")).await;
    let offer = site.hears("[Run]").await;
    tokio::join!(replicas[0].post(site.run_button(&offer)), replicas[1].post(site.run_button(&offer)));
    site.hears("confirmed by @ana\nok").await;
    replicas.iter().for_each(|replica| replica.signal("TERM"));
    for replica in &mut replicas {
        assert_eq!(replica.exit_code().await, Some(0));
    }
    assert_eq!(site.backend.calls(), ["DELETE /cache/home"]);
    assert!(!site.folder.0.path().join(".usher").exists());
}

#[tokio::test(flavor = "multi_thread")]
async fn execute_alone_takes_its_own_queue_and_the_dead_letters_and_no_request() {
    let account = Account::new().await;
    let (site, door) = (&account.site, account.serve("execute"));
    assert_eq!((door.get("health").await.0, door.try_post(site.mention("help")).await), (200, Some(404)));

    // The other functions' part, played by a door in this process.
    let mut lambda = Setup::default().start().await;
    for (text, steps, queue) in [
        ("repo list", 0, QueueName::Of(Stage::Route)),
        ("help", 1, QueueName::Of(Stage::Execute)),
        ("flag list", 0, QueueName::Dead),
    ] {
        lambda.post(lambda.request(Said { who: ANA, text, mentions_door: true, starts_thread: true })).await;
        for _ in 0..steps {
            lambda.step().await;
        }
        let job = lambda.queue.pop().unwrap();
        account.sqs.call("SendMessage", json!({"QueueUrl": url_of(queue), "MessageBody": job})).await;
        match queue {
            QueueName::Of(Stage::Execute) => drop(site.hears("deploy").await),
            QueueName::Dead => drop(site.hears("given up").await),
            QueueName::Of(_) => {}
        }
    }
    let left =
        account.sqs.call("ReceiveMessage", json!({"QueueUrl": url_of(QueueName::Of(Stage::Route))})).await;
    assert!(left["Messages"][0]["Body"].as_str().unwrap().contains("repo list"));
    door.measures("usher_outcomes_total{outcome=\"ran\"} 1").await;
}

#[tokio::test(flavor = "multi_thread")]
async fn replay_reads_a_stacks_log_and_shows_what_its_schedule_found() {
    let account = Account::new().await;
    let replica = account.serve("all");
    replica.post(account.site.mention("please deploy_status service api")).await;
    account.site.hears("ok").await;
    let replay = |flags: &[&str]| {
        let mut command = account.site.folder.command(&["replay", "--stack", "door", "--json"]);
        command.args(flags).envs(account.environment()).envs(Setup::default().secrets);
        let output = tokio::task::block_in_place(|| command.output().unwrap());
        let summary = serde_json::from_slice::<Summary>(&output.stdout);
        summary.map_err(|_| String::from_utf8_lossy(&output.stderr).into_owned())
    };
    let summary = replay(&[]).unwrap();
    assert_eq!((summary.replayed, summary.changed), (1, 0));
    assert!(replay(&["--scheduled"]).unwrap_err().contains("no summary of a scheduled replay"));
    let bookmark = Bookmark { cursor: None, summary: summary.clone() };
    save_bookmark(&account.store, Reader::Schedule, &bookmark).await.unwrap();
    assert_eq!(replay(&["--scheduled"]).unwrap(), summary);
}
