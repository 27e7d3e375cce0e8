use usher_core::config::Config;

use super::*;

#[test]
fn a_trigger_that_could_write_or_could_not_work_is_rejected_with_the_cause() {
    let show =
        r#"show = [{ command = "deploy status", input = { service = "{{ alert.labels.service }}" } }]"#;
    let sender = "kind = \"alertmanager\"\n    token = \"ALERTS_TOKEN\"";
    for (from, to, cause) in [
        (show, r#"show = [{ command = "cache purge", input = { key = "a" } }]"#, "shows only plain reads"),
        (show, r#"show = [{ command = "repo test", input = { repo = "a/b" } }]"#, "shows only plain reads"),
        (
            "[commands.\"deploy status\"]",
            "[commands.\"deploy status\"]\nsensitive = true",
            "shows only plain reads",
        ),
        (show, r#"show = [{ command = "flag list" }]"#, "no role lets `trigger:alerts` run `flag list`"),
        ("alert.name ==", "alert.nmae ==", "alert.nmae"),
        ("replicas = 6", "count = 6", "no parameter `count`"),
        ("slack:C0OPS", "#ops", "not a channel"),
        ("trigger:alerts", "trigger:alarms", "no trigger `alarms`"),
        (sender, "kind = \"alertmanager\"", "needs `token`"),
        (sender, "kind = \"schedule\"\ncron = \"* * * * * *\"", "five cron fields"),
        (sender, "kind = \"schedule\"\ncron = \"0 9 31 2 *\"", "never comes"),
        (
            "[commands.\"cache purge\"]",
            "[commands.\"cache purge\"]\napproval = { by = [\"watcher\"] }",
            "nobody could give",
        ),
    ] {
        let file = ["{model}", "{backend}", "{slack}", "{discord}"]
            .iter()
            .fold(watching().changing(from, to).file, |file, name| file.replace(name, "http://127.0.0.1:1"));
        let problems = Config::check(&file).err().unwrap_or_else(|| panic!("{to} was accepted"));
        assert!(problems.iter().any(|problem| problem.message.contains(cause)), "{to}: {problems:?}");
    }
}
