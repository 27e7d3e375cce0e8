//! `usher deploy`, with scripts that stand in for SAM and the other tools.

use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::json;

use super::site::Site;

const SOURCE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");

/// Each notes how it was called.
fn install(site: &Site, tools: &[&str]) {
    let folder = site.folder.0.path();
    std::fs::create_dir(folder.join("bin")).unwrap();
    symlink("/bin/bash", folder.join("bin/bash")).unwrap();
    symlink(SOURCE, folder.join("source")).unwrap();
    for tool in tools {
        let (path, calls) = (folder.join("bin").join(tool), folder.join("calls"));
        std::fs::write(&path, format!("#!/bin/sh\necho \"{tool} $*\" >>'{}'\n", calls.display())).unwrap();
        std::fs::set_permissions(path, std::fs::Permissions::from_mode(0o755)).unwrap();
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn it_builds_deploys_to_the_secrets_region_prints_the_manifest_and_stores_the_secrets() {
    let site = Site::new().await;
    install(&site, &["sam", "make", "cargo", "cargo-lambda"]);
    site.deploy("https://door.example.org/").await;
    site.backend.answers(json!({"AccountLimit": {"UnreservedConcurrentExecutions": 100}}));
    let ran = site.usher("deploy --stack door --source source AlarmEmail=oncall@example.org");
    assert!(
        ran.code == 0 && ran.out.contains("\"request_url\": \"https://door.example.org/slack\""),
        "{ran:#?}"
    );

    let calls = site.folder.read("calls");
    let [build, deploy] = calls.lines().collect::<Vec<_>>()[..] else { panic!("{calls}") };
    assert_eq!(build, "sam build --template infra/template.yaml");
    assert!(deploy.starts_with("sam deploy --stack-name door --region eu-west-1 "), "{deploy}");
    assert!(deploy.contains("BackendSecrets=\"OPS_TOKEN\""), "{deploy}");
    assert!(deploy.ends_with("QueueConcurrency=\"16\" AlarmEmail=\"oncall@example.org\""), "{deploy}");
    assert_eq!(site.stored("OPS_TOKEN").await, "ops-token");
}

#[tokio::test(flavor = "multi_thread")]
async fn everything_that_is_missing_is_named_before_anything_is_built() {
    let site = Site::new().await;
    install(&site, &["cargo"]);
    let ran = site.usher("deploy --source source");
    for tool in ["SAM CLI", "make", "cargo-lambda"] {
        assert!(ran.code == 2 && ran.err.contains(tool), "{ran:#?}");
    }
    assert!(!site.folder.0.path().join("calls").exists());
    let ran = site.folder.usher(&["deploy"]);
    assert!(ran.err.contains("--source") && ran.err.contains("AWS_REGION"), "{ran:#?}");
}

#[tokio::test(flavor = "multi_thread")]
async fn the_doctor_weighs_the_caps_against_the_accounts_quota() {
    let site = Site::new().await;
    site.folder.write("usher.toml", "");
    let deployment = json!({"url": "http://127.0.0.1:9/", "grants": {}, "concurrency": 2}).to_string();
    site.ssm
        .call(
            "PutParameter",
            json!({"Name": "/usher/door/deployment.json", "Type": "String", "Value": deployment}),
        )
        .await;
    for (quota, status, advice) in [
        (9, "failed", "raise"),
        (10, "warning", "raise"),
        (1000, "warning", "QueueConcurrency=100"),
        (20, "ok", "11"),
    ] {
        site.backend.answers(json!({"AccountLimit": {"UnreservedConcurrentExecutions": quota}}));
        let report: serde_json::Value =
            serde_json::from_str(&site.usher("doctor --stack door --json").out).unwrap();
        let checks = report["checks"].as_array().unwrap();
        let check = checks.iter().find(|check| check["check"] == "concurrency").unwrap();
        assert!(check["status"] == status && check.to_string().contains(advice), "{check}");
    }
}
