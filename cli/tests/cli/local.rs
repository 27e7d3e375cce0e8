use std::io::{BufRead, BufReader};
use std::process::Stdio;

use serde_json::Value;

use crate::folder::Folder;

fn initialised() -> Folder {
    let folder = Folder::new();
    assert_eq!(folder.usher(&["init"]).code, 0);
    folder
}

#[test]
fn init_writes_fresh_keys_and_overwrites_nothing() {
    let (first, second) = (initialised(), Folder::new());
    second.write(".env", "OPS_TOKEN=mine");
    second.usher(&["init"]);
    assert!(second.read(".env").starts_with("OPS_TOKEN=mine\nUSHER_CLICK_KEYS="));
    assert!(!second.read(".env").contains(first.read(".env").lines().next().unwrap()));
    second.write("usher.toml", "# mine");
    assert_eq!((second.usher(&["init"]).code, second.read("usher.toml").as_str()), (2, "# mine"));
}

#[test]
fn files_as_windows_saves_them_read_the_same() {
    let folder = initialised();
    folder.write(
        "usher.toml",
        &format!("\u{feff}{}", folder.read("usher.toml").replace('\n', "\r\n").replace(":8090", ":1")),
    );
    folder.write(".env", "\u{feff}OPS_TOKEN=token\r\n\r\n");
    assert!(folder.usher(&["run", "flag", "list"]).out.contains("could not be reached"));
    folder.write(".env", "OPS_TOKEN=ab$cd");
    assert!(folder.usher(&["run", "help"]).err.contains("in single quotes"));
    folder.write(".env", "A=1\nOPS_TOKEN=top secret\n");
    let broken = folder.usher(&["run", "help"]);
    assert!(broken.err.contains(".env:2") && !broken.err.contains("top secret"), "{}", broken.err);
}

#[test]
fn exit_codes_tell_success_refusal_and_failure_apart() {
    let folder = initialised();
    let code = |arguments: &[&str]| folder.usher(arguments).code;
    assert_eq!(
        [
            code(&["run", "help"]),
            code(&["ask", "cache purge home"]),
            code(&["run", "nonsense"]),
            code(&["run", "flag list"])
        ],
        [0, 3, 3, 1]
    );
    let answer: Value = serde_json::from_str(
        &folder.usher(&["run", "deploy", "start", "a b", "--env", "prod", "--json"]).out,
    )
    .unwrap();
    assert_eq!(answer["line"], "deploy start 'a b' --env production");
}

#[test]
fn run_and_audit_work_beside_dev_and_a_formula_stays_text() {
    let folder = initialised();
    let mut dev =
        folder.command(&["dev", "--port", "0"]).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let mut output = BufReader::new(dev.stdout.take().unwrap()).lines();
    let listening = output.next().unwrap().unwrap();
    let codes: Vec<_> = std::thread::scope(|scope| {
        let runs: Vec<_> =
            (0..4).map(|_| scope.spawn(|| folder.usher(&["run", "config", "show"]).code)).collect();
        runs.into_iter().map(|run| run.join().unwrap()).collect()
    });
    folder.usher(&["ask", "=HYPERLINK(\"x\")\u{1b}[2J"]);
    let (json, csv) = (
        folder.usher(&["audit", "--json", "--outcome", "ran", "--since", "1h"]),
        folder.usher(&["audit", "--csv", "--last", "1"]),
    );
    let was_running = dev.try_wait().unwrap().is_none();
    dev.kill().and_then(|()| dev.wait()).unwrap();

    assert!(was_running && listening.contains("http://127.0.0.1:"));
    assert_eq!((codes, json.out.lines().count()), (vec![0; 4], 4));
    assert!(
        json.out.lines().all(|line| serde_json::from_str::<Value>(line).unwrap()["person"] == "local:ana")
    );
    assert!(csv.out.contains(r#","'=HYPERLINK(""x"")"#) && !csv.out.contains('\u{1b}'), "{}", csv.out);
}

#[test]
fn a_secret_that_the_parser_would_change_is_refused_by_its_line() {
    let folder = Folder::new();
    folder.usher(&["init"]);
    for (value, is_kept) in [
        ("a'b'c", false),
        (r"a\\b", false),
        ("a$b", false),
        (r"'a\b$'", true),
        ("ab # $5", true),
        (" # it's", true),
    ] {
        folder.write(".env", &format!("# ours\nOPS_TOKEN={value}\n"));
        let ran = folder.usher(&["run", "help"]);
        assert_eq!((ran.code == 0, ran.err.contains(".env:2: put a value")), (is_kept, !is_kept), "{value}");
    }
}

#[test]
fn a_file_that_has_passed_its_checks_is_checked_again_once_it_changes() {
    let folder = initialised();
    for _ in 0..3 {
        assert_eq!(folder.usher(&["run", "help"]).code, 0);
    }
    assert!(!folder.read(".usher/checked").is_empty());
    // Only compiling the schema finds this fault.
    let broken = folder.read("usher.toml").replacen("type = \"string\"", "type = \"strung\"", 1);
    folder.write("usher.toml", &broken);
    for _ in 0..2 {
        let ran = folder.usher(&["run", "help"]);
        assert!(ran.code == 2 && ran.err.contains("there is no type `strung`"), "{ran:?}");
    }
}
