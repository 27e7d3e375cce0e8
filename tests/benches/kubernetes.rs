//! `usher run deployment list` beside `kubectl get deployments`, on the real API server of `.ci/servers`.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use serde_json::{Value, json};

use crate::measure::{Samples, figure, heading, row};
use crate::project::binary;

const DEPLOYMENTS: usize = 500;
const ROUNDS: usize = 20;

pub async fn run() {
    let Some(servers) = std::env::var_os("USHER_SERVERS").map(PathBuf::from) else {
        return println!("Not measured. Run `.ci/servers cargo bench --workspace -- kubernetes`.");
    };
    let folder = tempfile::tempdir().unwrap();
    let run = |program: &Path, arguments: &[&str]| {
        let mut command = Command::new(program);
        command.args(arguments).current_dir(&folder).stderr(Stdio::inherit()).env_clear();
        command.env("PATH", std::env::var_os("PATH").unwrap()).env("HOME", folder.path()).env("USER", "ana");
        let output = command.env("KUBECONFIG", servers.join("kubeconfig")).output().unwrap();
        assert!(output.status.success(), "{command:?} failed");
        String::from_utf8(output.stdout).unwrap()
    };
    let (usher, kubectl) = (binary("usher"), PathBuf::from("kubectl"));
    let list = json!({"apiVersion": "v1", "kind": "List", "items": Vec::from_iter((0..DEPLOYMENTS).map(deployment))});
    std::fs::write(folder.path().join("list.json"), list.to_string()).unwrap();
    run(&kubectl, &["create", "namespace", "many"]);
    run(&kubectl, &["create", "--namespace=many", "--filename=list.json"]);
    run(&usher, &["init", "--starter", "kubernetes"]);

    let mut rivals = [
        ("usher run deployment list --namespace many", &usher, Samples::default()),
        ("kubectl get deployments --namespace many", &kubectl, Samples::default()),
    ];
    // In turns, so that both meet the same load. The first round makes Usher's store and kubectl's cache.
    for round in 0..=ROUNDS {
        for (line, program, samples) in &mut rivals {
            let start = Instant::now();
            let table = run(program, &Vec::from_iter(line.split(' ').skip(1)));
            if round > 0 {
                samples.add_ms(start.elapsed());
            }
            assert_eq!(table.lines().filter(|row| row.starts_with("service-")).count(), DEPLOYMENTS);
        }
    }
    heading(&[&format!("{DEPLOYMENTS} deployments"), "Median, ms", "Slowest, ms"]);
    for (line, _, samples) in rivals {
        row!(format!("`{line}`"), figure(samples.median()), figure(samples.percentile(100)));
    }
}

/// Paused, so that the controller has no pods to make while the clock runs.
pub fn deployment(number: usize) -> Value {
    let name = format!("service-{number}");
    let labels = json!({"app": name});
    let container = json!({
        "name": "app",
        "image": format!("ghcr.io/acme/{name}:v1.{number}.0"),
        "env": [
            {"name": "LOG_LEVEL", "value": "info"},
            {"name": "DB_PASSWORD", "valueFrom": {"secretKeyRef": {"name": name, "key": "password"}}},
        ],
    });
    let template = json!({"metadata": {"labels": labels}, "spec": {"containers": [container]}});
    let spec = json!({"paused": true, "selector": {"matchLabels": labels}, "template": template});
    json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": name}, "spec": spec})
}
