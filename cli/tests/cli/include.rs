//! A configuration whose commands are spread over files.

use serde_json::{Value, json};
use usher_adapters::config_files::read_sources;
use usher_core::config::Config;

use crate::folder::Folder;

/// Its folder has a name that a glob would misread.
const MAIN: &str = "door [eu]/main.toml";

fn command(name: &str) -> String {
    let call = r#"call = { backend = "api", method = "GET", path = "/" }"#;
    format!("[commands.\"{name}\"]\ndescription = \"Show {name}.\"\neffect = \"read\"\n{call}\n")
}

fn write(folder: &Folder, name: &str, text: &str) {
    let name = MAIN.replace("main.toml", name);
    std::fs::create_dir_all(folder.0.path().join(&name).parent().unwrap()).unwrap();
    folder.write(&name, text);
}

fn including(patterns: Value) -> Folder {
    let folder = Folder::new();
    let backend = "[backends.api]\nkind = \"http\"\nurl = \"http://127.0.0.1:1\"";
    write(&folder, "main.toml", &format!("include = {patterns}\n{backend}\n{}", command("own")));
    write(&folder, "teams/a.toml", &command("first"));
    write(&folder, "teams/b c.toml", &format!("\u{feff}\n{}", command("second")).replace('\n', "\r\n"));
    write(&folder, "teams/.#a.toml", "an editor's lock");
    folder
}

fn check(folder: &Folder) -> Value {
    serde_json::from_str(&folder.usher(&["--config", MAIN, "--json", "check"]).out).unwrap()
}

fn fingerprint(folder: &Folder, main: &str) -> String {
    let sources = read_sources(&folder.0.path().join(main)).unwrap();
    Config::load_sources(&sources).unwrap().fingerprint.to_string()
}

#[test]
fn each_matching_file_adds_its_commands_once() {
    let checked = check(&including(json!(["./teams/b c.toml", "**/*.toml"])));
    assert_eq!(checked["included"], json!(["teams/b c.toml", "teams/a.toml"]), "{checked}");
    assert_eq!([0, 1, 2].map(|at| &checked["commands"][at]["name"]), ["own", "second", "first"]);
}

#[test]
fn a_problem_is_reported_in_its_own_file() {
    for (text, line, expected) in [
        (command("third").replace("api", "apo"), 4, "did you mean `api`?"),
        (command("third") + "reply = \"{{ result | uper }}\"", 5, "there is no filter `uper`"),
        (command("third") + "reply =", 5, "fix this line"),
        (command("third") + "[roles.mine]", 5, "an included file holds only commands"),
        ("include = [\"more.toml\"]".into(), 1, "an included file holds only commands"),
        (command("first"), 1, "`first` is defined twice; the other is at door [eu]/teams/a.toml:1"),
        (command("own"), 1, "`own` is defined twice; the other is at door [eu]/main.toml:5"),
        (command("Second"), 1, "the other is at door [eu]/teams/b c.toml:2"),
    ] {
        let folder = including(json!(["teams/*.toml"]));
        write(&folder, "teams/c.toml", &text);
        let ran = folder.usher(&["--config", MAIN, "check"]);
        let place = format!("door [eu]/teams/c.toml:{line}: ");
        assert!(ran.code == 2 && ran.err.contains(&place) && ran.err.contains(expected), "{}", ran.err);
    }
}

#[test]
fn a_pattern_that_gives_nothing_is_reported_where_it_is_written() {
    for (pattern, severity, expected) in [
        ("teams/z.toml", "error", "there is no door [eu]/teams/z.toml"),
        ("teams", "error", "cannot read"),
        ("teams/[a.toml", "error", "cannot be included"),
        ("taems/*.toml", "warning", "matches no file"),
    ] {
        let problem = &check(&including(json!([pattern])))["problems"][0];
        assert_eq!(
            json!([problem["file"], problem["line"], problem["severity"]]),
            json!([MAIN, 1, severity])
        );
        assert!(problem["message"].as_str().unwrap().contains(expected), "{problem}");
    }
}

#[cfg(unix)]
#[test]
fn the_layer_holds_the_included_files_and_has_the_same_digest() {
    let bundle = |folder: &Folder| {
        let mut script = std::process::Command::new("bash");
        script.args([
            concat!(env!("CARGO_MANIFEST_DIR"), "/../infra/bundle"),
            "configuration",
            MAIN,
            "layer",
        ]);
        let ran =
            script.env("USHER", env!("CARGO_BIN_EXE_usher")).current_dir(folder.0.path()).output().unwrap();
        if ran.status.success() { Ok(()) } else { Err(String::from_utf8(ran.stderr).unwrap()) }
    };
    let folder = including(json!(["teams/*.toml"]));
    assert_eq!(bundle(&folder), Ok(()));
    let deployed = fingerprint(&folder, "layer/usher.toml");
    assert_eq!(fingerprint(&folder, MAIN), deployed);
    write(&folder, "teams/a.toml", &command("changed"));
    assert_ne!(fingerprint(&folder, MAIN), deployed);

    folder.write("layer/teams/stale.toml", &command("stale"));
    assert!(bundle(&folder).unwrap_err().contains("includes other files"));
    let reaching_out = including(json!(["../shared.toml"]));
    reaching_out.write("shared.toml", &command("shared"));
    assert!(bundle(&reaching_out).unwrap_err().contains("is outside the folder"));
}
