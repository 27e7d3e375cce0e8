//! `usher init` with the starters that fit themselves to the machine. `tests/starters` runs their commands.

use serde_json::{Value, json};

use crate::folder::Folder;

const ALL: &str = "kubernetes,prometheus,alertmanager,aws,pagerduty,operations";

/// As kubectl writes it, with the given user.
fn kubeconfig(user: &str) -> String {
    format!(
        "apiVersion: v1\nkind: Config\ncurrent-context: shop\n\
         clusters:\n- name: main\n  cluster:\n    server: https://127.0.0.1:6443\n    certificate-authority: ca.crt\n\
         contexts:\n- name: shop\n  context: {{cluster: main, user: ana, namespace: shop}}\n\
         - name: bare\n  context: {{cluster: main}}\n\
         users:\n- name: ana\n  user: {user}\n"
    )
}

fn with_kubeconfig(user: &str) -> Folder {
    let folder = Folder::new();
    folder.write("kubeconfig", &format!("\u{feff}{}", kubeconfig(user).replace('\n', "\r\n")));
    folder.write("ca.crt", "CA");
    folder
}

fn init(folder: &Folder, more: &[&str]) -> crate::folder::Ran {
    folder.usher(&[&["init", "--starter", "kubernetes", "--kubeconfig", "kubeconfig"], more].concat())
}

fn cluster(folder: &Folder) -> Value {
    toml::from_str::<Value>(&folder.read("usher.toml")).unwrap()["backends"]["cluster"].clone()
}

/// `HOME` keeps a developer's own kubeconfig out of the test.
fn init_at_home(folder: &Folder, starters: &str, variables: &[(&str, &str)]) -> String {
    let mut command = folder.command(&["init", "--starter", starters]);
    let output = command.env("HOME", folder.0.path()).envs(variables.iter().copied()).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn starters_combine_and_without_a_kubeconfig_leave_placeholders() {
    let folder = Folder::new();
    let said = init_at_home(&folder, &format!("{ALL},aws"), &[("AWS_REGION", "eu-north-1")]);
    assert!(said.contains("No kubeconfig was found") && said.contains("CLUSTER_CA, CLUSTER_TOKEN"), "{said}");
    assert_eq!(cluster(&folder)["url"], "https://your-cluster.example.org:6443");
    assert!(folder.read("usher.toml").contains("https://ecs.eu-north-1.amazonaws.com"));
    assert!(!folder.read("usher.toml").contains("us-east-1"));
    assert!(folder.read("usher-policy.json").contains("ecs:UpdateService"));

    let checked = folder.usher(&["check"]);
    assert_eq!((checked.code, checked.err.as_str()), (0, ""), "{}", checked.out);
}

#[test]
fn starters_may_have_spaces_between_them_and_their_secrets_are_listed_as_in_a_sentence() {
    let said = init_at_home(&Folder::new(), "github, PagerDuty ", &[]);
    assert!(said.contains("Fill in GITHUB_TOKEN, USHER_CI_TOKEN and PAGERDUTY_KEY there."), "{said}");
}

#[test]
fn each_label_of_the_starters_cases_is_a_valid_command() {
    let folder = Folder::new();
    init_at_home(&folder, ALL, &[]);
    let config = usher_core::config::Config::load(&folder.read("usher.toml")).unwrap();
    let cases: Vec<Value> = folder.read("cases.jsonl").lines().map(|line| line.parse().unwrap()).collect();
    let labels: Vec<_> =
        cases.iter().map(|case| &case["accept"][0]).filter(|label| !label.is_null()).collect();
    assert!(labels.len() > 30);
    for label in labels {
        let command = config.catalogue.named(label["command"].as_str().unwrap()).unwrap();
        command.bind(label["input"].as_object().unwrap().clone()).unwrap();
    }
}

#[test]
fn the_cluster_its_namespace_and_its_token_come_from_the_kubeconfig() {
    let folder = with_kubeconfig(r#"{token: "it's$ecret"}"#);
    let ran = init(&folder, &[]);
    assert!(ran.out.contains("signs in as you do") && !ran.out.contains("$ecret"), "{ran:?}");
    assert_eq!(
        cluster(&folder),
        json!({"kind": "http", "url": "https://127.0.0.1:6443", "tls": {"ca": "CLUSTER_CA"}, "bearer": "CLUSTER_TOKEN"})
    );
    let secrets: Vec<_> =
        dotenvy::from_path_iter(folder.0.path().join(".env")).unwrap().flatten().skip(1).collect();
    assert_eq!(json!(secrets), json!([["CLUSTER_CA", "Q0E="], ["CLUSTER_TOKEN", "it's$ecret"]]));
    assert!(!folder.read("usher.toml").contains("default = \"default\""));
    assert!(folder.read("usher-rbac.yaml").contains("namespace: \"shop\""));
}

#[test]
fn each_way_to_sign_in_is_taken_over_or_named() {
    let eks = "{exec: {command: aws, args: [--region, eu-west-1, eks, get-token, --cluster-name=main]}}";
    for (user, key, expected) in [
        (eks, "auth", json!({"kind": "eks", "cluster": "main", "region": "eu-west-1"})),
        ("{tokenFile: /run/token}", "auth", json!({"kind": "token-file", "path": "/run/token"})),
        (
            "{client-certificate-data: Q0VSVA==, client-key-data: S0VZ}",
            "tls",
            json!({"ca": "CLUSTER_CA", "cert": "CLUSTER_CERT", "key": "CLUSTER_KEY"}),
        ),
        ("{exec: {command: gke-gcloud-auth-plugin}}", "bearer", json!("CLUSTER_TOKEN")),
    ] {
        let folder = with_kubeconfig(user);
        let ran = init(&folder, &[]);
        assert_eq!(cluster(&folder)[key], expected);
        assert_eq!(ran.out.contains("Fill in CLUSTER_TOKEN"), key == "bearer", "{ran:?}");
    }
}

#[test]
fn the_files_of_kubeconfig_are_merged() {
    let folder = with_kubeconfig("{token: abc}");
    folder.write("first", "current-context: bare\n");
    let said = init_at_home(&folder, "kubernetes", &[("KUBECONFIG", "absent:first:kubeconfig")]);
    assert!(said.contains("https://127.0.0.1:6443/, from the context bare"), "{said}");
}

#[test]
fn a_kubeconfig_that_cannot_be_used_is_named_and_nothing_is_written() {
    let refusal = |folder: &Folder, more: &[&str]| {
        let ran = init(folder, more);
        assert!(ran.code == 2 && !folder.0.path().join("usher.toml").exists(), "{ran:?}");
        ran.err
    };
    assert!(refusal(&Folder::new(), &[]).contains("there is no kubeconfig"));
    assert!(refusal(&with_kubeconfig("{}"), &["--context", "prod"]).contains("has no context `prod`"));

    let broken = refusal(&with_kubeconfig("{token: [hunter22}"), &[]);
    assert!(broken.contains("kubeconfig:16: this is not YAML") && !broken.contains("hunter22"), "{broken}");

    let folder = with_kubeconfig("{token: of-this-cluster}");
    folder.write(".env", "CLUSTER_TOKEN=of-another\n");
    assert!(refusal(&folder, &[]).contains("CLUSTER_TOKEN is set, and differs"));
}
