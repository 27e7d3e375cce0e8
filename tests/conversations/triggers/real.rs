//! From the real Prometheus, through the real Alertmanager, to a change in the real API server.

use std::path::PathBuf;

use super::*;

const PATIENCE: Duration = Duration::from_secs(45);

const CLUSTER: &str = r#"
    [backends.cluster]
    kind = "http"
    url = "{cluster}"
    tls = { ca = "CA", cert = "CERT", key = "KEY" }

    [commands."deployment show"]
    description = "Show a deployment."
    effect = "read"
    call = { backend = "cluster", method = "GET", path = "/apis/apps/v1/namespaces/default/deployments/{name}" }
    reply = "{{ name }} has {{ result.spec.replicas }} replicas."
    params.name = { type = "string", positional = true }

    [commands."deployment scale"]
    description = "Set how many pods of a deployment run."
    effect = "write"
    destructive = false
    risk = "{{ name }} will run {{ replicas }} pods."
    call.backend = "cluster"
    call.method = "PATCH"
    call.path = "/apis/apps/v1/namespaces/default/deployments/{name}/scale"
    call.headers = { Content-Type = "application/merge-patch+json" }
    call.body = { spec = { replicas = "{{ replicas }}" } }
    params.name = { type = "string", positional = true }
    params.replicas = { type = "integer" }

    [roles.watcher]
    members = ["trigger:alerts"]
    allow = ["deployment:read"]

    [triggers.alerts]
    kind = "alertmanager"
    token = "ALERTS_TOKEN"
    channel = "slack:C0OPS"

    [[triggers.alerts.rules]]
    when = "alert.name == 'TargetDown'"
    show = [{ command = "deployment show", input = { name = "{{ alert.labels.job }}" } }]
    suggest = [{ command = "deployment scale", input = { name = "{{ alert.labels.job }}", replicas = 2 } }]
"#;

async fn next_message(team: &mut Team) -> Shown {
    let working = async {
        loop {
            team.work().await;
            match team.platform.next_shown() {
                Some(shown) => return shown,
                None => tokio::time::sleep(Duration::from_millis(50)).await,
            }
        }
    };
    tokio::time::timeout(PATIENCE, working).await.expect("Alertmanager sent nothing")
}

/// Run by `.ci/run`, under `.ci/servers`.
#[tokio::test]
#[ignore = "needs the real servers of .ci/servers"]
async fn a_real_alert_leads_to_a_real_change_and_its_end_edits_the_message() {
    let servers = PathBuf::from(std::env::var_os("USHER_SERVERS").expect("run this under .ci/servers"));
    let read = |name: &str| std::fs::read_to_string(servers.join(name)).unwrap();
    let kubectl = |arguments: &str| {
        let mut command = std::process::Command::new("kubectl");
        command
            .current_dir(&servers)
            .args(["--kubeconfig=kubeconfig", "--cache-dir=cache"])
            .args(arguments.split(' '));
        let output = command.output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    };
    let http = reqwest::Client::builder().no_proxy().build().unwrap();
    let configure = async |server: &str, file: &str, text: String| {
        std::fs::write(servers.join(file), text).unwrap();
        let url = format!("{}/-/reload", read(&format!("{server}.url")).trim());
        http.post(url).send().await.unwrap().error_for_status().unwrap();
    };
    kubectl("create deployment absent --image=example.org/absent --replicas=0");
    let cluster =
        CLUSTER.replace("{cluster}", &kubectl("config view --output=jsonpath={.clusters[0].cluster.server}"));
    let setup = Setup::default().adding(&cluster).secret("ALERTS_TOKEN", TOKEN).secret("CA", &read("ca.crt"));
    let mut team = setup.secret("CERT", &read("admin.crt")).secret("KEY", &read("admin.key")).start().await;
    let door = fake::serve(|_| team.gateway().router()).await;

    let (routes, rules) = (read("alertmanager.yml"), read("rules.yml"));
    let webhook = json!({"url": format!("{door}/v1/triggers/alerts"), "http_config": {"authorization": {"credentials": TOKEN}}});
    let route =
        json!({"receiver": "usher", "group_wait": "0s", "group_interval": "1s", "repeat_interval": "1s"});
    let to_door = json!({"route": route, "receivers": [{"name": "usher", "webhook_configs": [webhook]}]});
    configure("alertmanager", "alertmanager.yml", to_door.to_string()).await;

    let first = next_message(&mut team).await;
    assert!(first.text.starts_with("Firing: TargetDown\nA target does not answer.\n"), "{first}");
    team.hears("deployment show absent\nabsent has 0 replicas.");
    let suggested = team.heard();
    team.click(ANA, &suggested, "deployment scale absent --replicas 2").await;
    let offer = team.hears_among("absent will run 2 pods.");
    team.click(ANA, &offer, "Run").await;
    team.hears_among("confirmed by @ana");
    assert_eq!(kubectl("get deployment absent --output=jsonpath={.spec.replicas}"), "2");

    // Alertmanager repeats the alert meanwhile, and the next message is still its end.
    tokio::time::sleep(Duration::from_secs(3)).await;
    configure("prometheus", "rules.yml", rules.replace("up == 0", "up == 2")).await;
    let end = next_message(&mut team).await;
    assert!(
        end.to_string().starts_with("(edited) Resolved: TargetDown")
            && end.native["ts"] == first.native["ts"],
        "{end}"
    );

    configure("alertmanager", "alertmanager.yml", routes).await;
    configure("prometheus", "rules.yml", rules).await;
    kubectl("delete deployment absent");
    team.work().await;
}
