//! What is made from a configuration, or beside it.

mod starters;

use serde_json::{Value, json};

use super::site::{SCOPES, Site};
use crate::folder::Folder;

fn manifest(folder: &Folder, url: &str) -> Value {
    let ran = folder.usher(&["init", "--slack-manifest", url]);
    serde_json::from_str(&ran.out).expect(&ran.err)
}

fn scopes(manifest: &Value) -> String {
    let scopes = manifest["oauth_config"]["scopes"]["bot"].as_array().unwrap();
    scopes.iter().filter_map(Value::as_str).collect::<Vec<_>>().join(",")
}

#[test]
fn the_manifest_needs_no_configuration_and_writes_none() {
    let folder = Folder::new();
    for url in ["https://door.example.org", "https://door.example.org/", "https://door.example.org/slack/"] {
        let manifest = manifest(&folder, url);
        let settings = &manifest["settings"];
        let urls = [
            &settings["event_subscriptions"]["request_url"],
            &settings["interactivity"]["request_url"],
            &manifest["features"]["slash_commands"][0]["url"],
        ];
        assert_eq!((urls, scopes(&manifest)), ([&json!("https://door.example.org/slack"); 3], SCOPES.into()));
    }
    assert_eq!(folder.0.path().read_dir().unwrap().count(), 0);
    assert_eq!(folder.usher(&["init", "--slack-manifest", "http://door.example.org"]).code, 2);
}

#[tokio::test(flavor = "multi_thread")]
async fn its_scopes_follow_the_configuration() {
    let site = Site::new().await;
    site.add("[door]\nintake = \"mention\"\n");
    site.change("slack:*", "slack-group:S0OPS");
    site.change("path = \"/flags\"", "path = \"/flags\", headers = { From = \"{{ requester.email }}\" }");
    let manifest = manifest(&site.folder, "https://door.example.org");
    assert_eq!(
        scopes(&manifest),
        "app_mentions:read,channels:history,chat:write,commands,files:write,groups:history,im:history,im:write,\
         mpim:history,reactions:write,usergroups:read,users:read,users:read.email"
    );
}

#[test]
fn the_starters_cases_are_written_and_never_overwritten() {
    let folder = Folder::new();
    assert!(folder.usher(&["init"]).out.contains("usher eval cases.jsonl"));
    assert!(folder.read("cases.jsonl").contains("deploy status"));
    folder.write("cases.jsonl", "ours");
    assert_eq!(folder.usher(&["init", "--config", "second.toml"]).code, 0);
    assert_eq!(folder.read("cases.jsonl"), "ours");
}

#[cfg(unix)]
#[test]
fn the_layer_is_built_only_from_a_configuration_that_passes_the_check() {
    let folder = Folder::new();
    let bundle = || {
        let mut script = std::process::Command::new("bash");
        script.args([
            concat!(env!("CARGO_MANIFEST_DIR"), "/../infra/bundle"),
            "configuration",
            "ours.toml",
            "layer",
        ]);
        script.env("USHER", env!("CARGO_BIN_EXE_usher")).current_dir(folder.0.path()).output().unwrap()
    };
    folder.write("ours.toml", "[door]\nclick_tll = \"5m\"\n");
    assert!(String::from_utf8(bundle().stderr).unwrap().contains("ours.toml:2"));
    assert!(!folder.0.path().join("layer").exists());

    folder.write("ours.toml", "[door]\nclick_ttl = \"5m\"\n");
    assert!(bundle().status.success());
    assert_eq!(folder.read("layer/usher.toml"), folder.read("ours.toml"));
}
