//! The template is held to the code's constants, and to what each role must never be able to do.

use std::path::Path;

use serde_json::{Value, json};
use strum::IntoEnumIterator;
use usher::stack::concurrency::Quota;
use usher::stack::{Deployment, Grants, Stack};
use usher_adapters::ingest::LONGEST_WAIT;
use usher_adapters::job::{Job, MAX_DELIVERIES, Stage};
use usher_adapters::lambda::SECRET_MEMORY;
use usher_adapters::queue::QueueName;
use usher_adapters::store::schema::EXPIRES;
use usher_adapters::telemetry::NAMESPACE;
use usher_core::common::limits::CLAIM_MEMORY;
use usher_core::common::text::bare;
use usher_core::config::Config;
use usher_core::log::Outcome;

use crate::policy::{Access, Role};
use crate::rig::{configuration, on_bedrock, plan};
use crate::stack::table_definition;
use crate::template::{Template, URL, each};

const FUNCTIONS: [&str; 5] = ["Ingest", "Route", "Verify", "Execute", "Replay"];
const ELSEWHERE: &str = "arn:aws:lambda:us-east-1:210987654321:function:pager";

fn deployed(file: &str) -> (String, Template) {
    plan("door", file, ["http://127.0.0.1"; 3])
}

fn template() -> Template {
    deployed(&configuration()).1
}

/// The functions whose roles allow it.
fn who_may(template: &Template, access: Access) -> String {
    let allowed = FUNCTIONS.into_iter().filter(|function| Role::of(function, template).allows(&access));
    allowed.collect::<Vec<_>>().join(" ")
}

#[test]
fn timeouts_leases_and_visibility_are_the_codes() {
    let template = template();
    let number = |resource: &str, property: &str| template.properties(resource)[property].as_u64().unwrap();
    for stage in Stage::iter() {
        let function = format!("{stage:?}");
        assert_eq!(number(&function, "Timeout"), stage.timeout().as_secs());
        assert!(stage.timeout() < stage.lease() && stage.lease() < stage.visibility());
        for queue in template.sources(&function) {
            assert_eq!(number(queue, "VisibilityTimeout"), stage.visibility().as_secs(), "{queue}");
        }
        let redrive = json!({"deadLetterTargetArn": template.attribute("DeadQueue", "Arn"), "maxReceiveCount": MAX_DELIVERIES});
        assert_eq!(template.properties(&format!("{function}Queue"))["RedrivePolicy"], redrive);
        for event in template.properties(&function)["Events"].as_object().unwrap().values() {
            let event = &event["Properties"];
            assert_eq!(
                json!([event["BatchSize"], event["FunctionResponseTypes"]]),
                json!([1, ["ReportBatchItemFailures"]])
            );
        }
    }
    assert!(number("Ingest", "Timeout") > LONGEST_WAIT.as_secs());
    assert!(number("DeadQueue", "MessageRetentionPeriod") < CLAIM_MEMORY.as_secs());
    assert_eq!(template.reference("SecretSeconds"), SECRET_MEMORY.as_secs().to_string());
    assert_eq!(template.properties("Sweep")["Targets"][0]["Input"], Job::Sweep.encode());
}

#[tokio::test]
async fn the_tables_are_those_that_the_code_creates_and_are_kept() {
    let (template, folder) = (template(), tempfile::tempdir().unwrap());
    let tap =
        usher_tests::fake::store::Tap::new(usher::local::database::Embedded::open(folder.path()).unwrap());
    usher::local::database::store_on(tap.clone(), &Default::default()).await.unwrap();
    let created = tap.take().into_iter().filter(|exchange| exchange.operation == "CreateTable");
    let created: Vec<Value> =
        created.map(|exchange| serde_json::from_str(&exchange.request).unwrap()).collect();

    let names = Stack::new("door").tables();
    for (table, name, at) in [("Log", names.log, 0), ("State", names.state, 1)] {
        let mut expected = created[at].clone();
        expected["TableName"] = name.into();
        assert_eq!(table_definition(&template, table), expected);
        let (resource, properties) = (&template.document["Resources"][table], template.properties(table));
        assert_eq!(properties["TimeToLiveSpecification"], json!({"AttributeName": EXPIRES, "Enabled": true}));
        assert_eq!(properties["PointInTimeRecoverySpecification"]["PointInTimeRecoveryEnabled"], true);
        assert_eq!(
            [&resource["DeletionPolicy"], &resource["UpdateReplacePolicy"]],
            ["RetainExceptOnCreate", "Retain"]
        );
    }
}

#[test]
fn each_secret_is_read_by_its_own_functions_alone() {
    let template = template();
    let readers =
        |path: &str| who_may(&template, Access::in_account("ssm:GetParameter", &format!("parameter{path}")));
    for (secret, functions) in [
        ("SLACK_SIGNING_SECRET", "Ingest"),
        ("DISCORD_PUBLIC_KEY", "Ingest"),
        ("CI_TOKEN", "Ingest"),
        ("SLACK_BOT_TOKEN", "Route Execute"),
        ("DISCORD_BOT_TOKEN", "Route Execute"),
        ("TEAMS_CLIENT_SECRET", "Route Execute"),
        ("MODEL_KEY", "Route Verify Replay"),
        ("USHER_CLICK_KEYS", "Execute"),
        ("OPS_TOKEN", "Execute"),
        ("HOOK_SECRET", "Execute"),
        ("OPS_TOKEN_2", ""),
    ] {
        assert_eq!(readers(&format!("/usher/door/{secret}")), functions, "{secret}");
        assert_eq!(readers(&format!("/usher/door-2/{secret}")), "", "{secret} of another stack");
    }
}

#[test]
fn the_log_is_only_added_to_and_state_is_shared_out_by_key() {
    let template = template();
    for (action, table, key, functions) in [
        ("UpdateItem", "log", "request#1", ""),
        ("DeleteItem", "log", "request#1", ""),
        ("BatchWriteItem", "log", "request#1", ""),
        ("PartiQLUpdate", "log", "request#1", ""),
        ("PartiQLDelete", "log", "request#1", ""),
        ("Scan", "log", "request#1", ""),
        ("PutItem", "log", "request#1", "Route Verify Execute"),
        ("Query", "log/index/timeline", "all", "Execute Replay"),
        ("UpdateItem", "state", "claim#1", "Route Verify Execute"),
        ("UpdateItem", "state", "settings#1", "Execute"),
        ("PutItem", "state", "run#1", "Execute"),
        ("GetItem", "state", "turns#1", "Route Execute"),
        ("PutItem", "state", "replay#1", "Execute Replay"),
    ] {
        let access =
            Access::in_account(&format!("dynamodb:{action}"), &format!("table/door-{table}")).at(key);
        assert_eq!(who_may(&template, access), functions, "{action} on {key}");
    }
}

#[test]
fn queues_backends_and_bedrock_are_open_only_to_those_that_use_them() {
    let pager = format!("[backends.pager]\nkind = \"lambda\"\nfunction = \"{ELSEWHERE}\"\n");
    let (plain, (_, wide)) = (template(), deployed(&format!("{}\n{pager}", on_bedrock())));
    let senders = |queue| who_may(&wide, Access::new("sqs:SendMessage", wide.attribute(queue, "Arn")));
    assert_eq!(
        ["RouteQueue", "VerifyQueue", "ExecuteQueue", "DeadQueue"].map(senders),
        ["Ingest Verify Execute", "Route Execute", "Ingest Route Verify Execute", ""]
    );

    let invokers = |template, arn: &str| who_may(template, Access::new("lambda:InvokeFunction", arn));
    let vault = Access::in_account("lambda:InvokeFunction", "function:vault").resource;
    assert_eq!([invokers(&wide, &vault), invokers(&wide, ELSEWHERE)], ["Execute"; 2]);
    let strangers = [vault.replace("vault", "other"), ELSEWHERE.replace("pager", "vault"), ELSEWHERE.into()];
    assert_eq!(strangers.map(|arn| invokers(&plain, &arn)), [""; 3]);

    let model = || Access::new("bedrock:InvokeModel", "arn:aws:bedrock:us-west-2::foundation-model/any");
    assert_eq!([who_may(&wide, model()), who_may(&plain, model())], ["Route Verify Replay", ""]);
}

#[test]
fn the_stack_describes_itself_where_and_as_the_command_line_expects() {
    let (file, template) = deployed(&configuration());
    let parameter = template.properties("Deployment");
    assert_eq!(parameter["Name"], format!("{}/deployment.json", Stack::new("door").secrets_path()));
    let Deployment { url, grants, queues, concurrency, .. } =
        serde_json::from_str(&bare(&parameter["Value"])).unwrap();
    assert_eq!((url.as_str(), grants), (URL, Grants::of(&Config::load(&file).unwrap())));
    for (name, url) in QueueName::all().map(|name| (name, &queues.as_ref().unwrap()[&name.to_string()])) {
        assert!(url.to_lowercase().ends_with(&format!("-{name}queue")), "{url}");
    }
    assert_eq!(concurrency, Some(2));
}

#[test]
fn a_new_account_keeps_a_place_for_ingest() {
    let template = template();
    let events =
        ["Route", "Verify", "Execute"].map(|function| template.properties(function)["Events"].clone());
    let caps = events.iter().flat_map(|events| events.as_object().unwrap().values());
    let caps = caps.map(|event| bare(&event["Properties"]["ScalingConfig"]["MaximumConcurrency"]));
    let with_replay = 1 + caps.map(|cap| cap.parse::<u32>().unwrap()).sum::<u32>();
    assert_eq!((10 - with_replay, Quota(10).left_for_ingest(2)), (1, 1));
}

#[test]
fn lambda_leaves_the_queues_that_another_process_takes() {
    for (stages, expected) in [
        ("all", "RouteQueue VerifyQueue ExecuteQueue DeadQueue"),
        ("all-but-execute", "RouteQueue VerifyQueue"),
        ("none", ""),
    ] {
        let template = template().with("LambdaStages", stages);
        assert_eq!(FUNCTIONS.map(|function| template.sources(function)).concat().join(" "), expected);
        assert_eq!(template.of_type("AWS::IAM::ManagedPolicy").contains(&"ServePolicy"), stages != "all");
    }
}

fn sources_under(folder: &Path) -> String {
    let read = |path: &Path| {
        if path.is_dir() { sources_under(path) } else { std::fs::read_to_string(path).unwrap() }
    };
    std::fs::read_dir(folder).unwrap().map(|entry| read(&entry.unwrap().path())).collect()
}

#[test]
fn alarms_and_the_dashboard_name_only_metrics_that_the_code_emits() {
    let template = template();
    let dashboard: Value =
        serde_json::from_str(&bare(&template.properties("Dashboard")["DashboardBody"])).unwrap();
    let drawn =
        each(&dashboard["widgets"]).iter().flat_map(|widget| each(&widget["properties"]["metrics"])).cloned();
    let watched = template.of_type("AWS::CloudWatch::Alarm").into_iter().map(|alarm| {
        let alarm = template.properties(alarm);
        json!([
            alarm["Namespace"],
            alarm["MetricName"],
            alarm["Dimensions"][0]["Name"],
            alarm["Dimensions"][0]["Value"]
        ])
    });
    let own: Vec<_> = drawn.chain(watched).filter(|metric| metric[0] == NAMESPACE).collect();
    assert!(!own.is_empty());

    let workspace = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
    let code = sources_under(&workspace.join("shared/adapters/src"))
        + &sources_under(&workspace.join("shared/eval/src/replay"));
    for metric in own {
        let is_outcome = Outcome::iter().any(|outcome| metric[1] == format!("Outcome{outcome:?}"));
        assert!(is_outcome || code.contains(&metric[1].to_string()), "nothing emits {}", metric[1]);
        assert_eq!([&metric[2], &metric[3]], ["Stack", "door"]);
    }
}

#[test]
fn execute_alone_gets_the_named_aws_actions_and_none_of_them_alters_the_log() {
    let scale = || Access::in_account("ecs:UpdateService", "service/main/api");
    assert_eq!(who_may(&template(), scale()), "");
    let named = template().with("AwsActions", "ecs:UpdateService,dynamodb:DeleteItem");
    assert_eq!(who_may(&named, scale()), "Execute");
    assert_eq!(who_may(&named, Access::in_account("ecs:DeleteService", "service/main/api")), "");
    assert_eq!(who_may(&named, Access::in_account("dynamodb:DeleteItem", "table/door-log")), "");
    assert_eq!(who_may(&named.with("AwsResources", "arn:aws:ecs:*:*:service/other/*"), scale()), "");
}

#[test]
fn execute_joins_a_vpc_only_when_subnets_are_named() {
    let interfaces = || Access::new("ec2:DescribeNetworkInterfaces", "*");
    assert_eq!(
        (&template().properties("Execute")["VpcConfig"], who_may(&template(), interfaces()).as_str()),
        (&Value::Null, "")
    );
    let inside = template().with("VpcSubnets", "subnet-1a,subnet-2b").with("VpcSecurityGroups", "sg-3c");
    assert_eq!(
        inside.properties("Execute")["VpcConfig"],
        json!({"SubnetIds": ["subnet-1a", "subnet-2b"], "SecurityGroupIds": ["sg-3c"]})
    );
    assert_eq!(who_may(&inside, interfaces()), "Execute");
}
