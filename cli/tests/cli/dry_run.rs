//! `usher run --dry-run`.

use serde_json::Value;
use usher_tests::fake::backend::FakeBackend;
use usher_tests::fake::serve;

use crate::folder::Folder;

const FILE: &str = r#"
[roles.lead]
members = ["local:*"]
allow = ["*:write"]

[backends.ops]
kind = "http"
url = "{backend}"
bearer = "OPS_TOKEN"

[commands.scale]
description = "Scale a service."
effect = "write"
destructive = { replicas = 0 }
risk = "{{ name }} will run {{ replicas }} pods."
call = { backend = "ops", method = "PATCH", path = "/services/{name}", body = { replicas = "{{ replicas }}" } }
reply = "Now at {{ result.replicas }}, for {{ result.password }}."
params.name = { type = "string", positional = true }
params.replicas = { type = "integer" }
"#;

async fn project() -> (Folder, FakeBackend, String) {
    let (folder, backend) = (Folder::new(), FakeBackend::default());
    let url = serve(|_| backend.router()).await;
    folder.write("usher.toml", &FILE.replace("{backend}", &url));
    folder.write(".env", "OPS_TOKEN=ops-token\nUSHER_CLICK_KEYS=the-click-key-of-somebodys-own-laptop");
    (folder, backend, url)
}

#[tokio::test(flavor = "multi_thread")]
async fn it_prints_the_request_that_a_run_sends_and_sends_nothing() {
    let (folder, backend, url) = project().await;
    let ran = folder.usher(&["run", "--dry-run", "scale", "a b", "--replicas", "0"]);
    insta::assert_snapshot!(ran.out.replace(&url, "<backend>") + &ran.err, @r#"
    scale 'a b' --replicas 0
    Class: destructive
    Risk: a b will run 0 pods.

    PATCH <backend>/services/a%20b
    accept: application/json, */*;q=0.5
    idempotency-key: 000000000000000000000000
    content-type: application/json
    authorization: Bearer <secret OPS_TOKEN>

    {"replicas":0}

    Nothing was sent.
    "#);
    // After the line it is the command's flag, which this one lacks.
    assert_ne!(folder.usher(&["run", "scale", "api", "--replicas", "0", "--dry-run"]).code, 0);
    assert_eq!(folder.usher(&["run", "--dry-run", "scale", "api"]).code, 2);
    assert!(!backend.has_been_called());

    let dry = folder.usher(&["run", "--dry-run", "scale", "a/b", "--replicas", "2", "--json"]);
    let dry: Value = serde_json::from_str(&dry.out).unwrap();
    folder.usher(&["run", "scale", "a/b", "--replicas", "2"]);
    let sent = backend.take().remove(0);
    assert_eq!(
        (&dry["class"], &dry["request"]["url"]),
        (&"write".into(), &format!("{url}{}", sent.path).into())
    );
    assert_eq!(dry["request"]["body"], sent.body);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_saved_result_is_redacted_judged_and_shown_as_a_real_one() {
    let (folder, backend, _) = project().await;
    for (saved, code, reply) in [
        (
            "\u{feff}{\"replicas\": 2, \"password\": \"q7Xk2mZp9Lw4Rt6B\"}\r\n",
            0,
            "Now at 2, for ‹redacted›.\n",
        ),
        (r#"{"ok": false, "error": "locked"}"#, 1, "scale failed: locked\n"),
        ("{}", 0, "names result.replicas, which the answer lacks.\n"),
    ] {
        folder.write("saved.json", saved);
        let ran =
            folder.usher(&["run", "--dry-run", "--result", "saved.json", "scale", "api", "--replicas", "2"]);
        assert!(ran.code == code && ran.out.ends_with(reply), "{ran:?}");
    }
    assert!(!backend.has_been_called() && !folder.0.path().join(".usher").exists());
}
