//! What `usher check` says of runbooks and guards.

use usher_core::config::Config;

use super::*;

fn checked(setup: Setup) -> Result<Config, String> {
    let file = ["{model}", "{backend}", "{slack}", "{discord}"]
        .iter()
        .fold(setup.file, |file, name| file.replace(name, "http://127.0.0.1:1"));
    Config::check(&file).map(|(config, _)| config).map_err(|problems| format!("{problems:?}"))
}

fn runbook(keys: &str, step: &str) -> Result<Config, String> {
    let table = format!(
        "[commands.'book run']\ndescription = 'Runs a book.'\n{keys}\nparams.count = {{ type = 'integer' }}\nsteps = [{step}]"
    );
    checked(cluster(Surface::Slack).adding(&table))
}

const WRITE: &str = "effect = 'write'\nrisk = 'Some.'";
const SCALE: &str = "{ command = 'app scale', input = { name = 'api', replicas = '{{ count }}' } }";

#[test]
fn a_runbook_may_be_no_milder_than_any_of_its_steps_could_be() {
    let guarded = |approval| format!("{WRITE}\ndestructive = {{ count = 0 }}\napproval = {approval}");
    for (keys, how) in [
        ("effect = 'read'".to_owned(), "is a write"),
        ("effect = 'write'\naction = 'book:exec'".to_owned(), "is a write"),
        (format!("{WRITE}\ndestructive = false"), "can be destructive"),
        (format!("{WRITE}\ndestructive = {{ count = 1 }}"), "can be destructive"),
        (format!("{WRITE}\ndestructive = true"), "can need an approval"),
        (guarded("{ by = ['lead'] }"), "can need an approval"),
        (guarded("{ by = ['lead', 'staff'], count = 2 }"), "can need an approval"),
    ] {
        let problem = runbook(&keys, SCALE).err().unwrap();
        assert!(problem.contains(how), "{keys}: {problem}");
    }
    assert!(runbook(&guarded("{ when = { count = 0 }, by = ['lead'], count = 2 }"), SCALE).is_ok());
    assert!(runbook(&format!("{WRITE}\ndestructive = false"), &SCALE.replace("'{{ count }}'", "3")).is_ok());
}

#[test]
fn a_mistake_in_a_step_is_named() {
    let keys = format!("{WRITE}\ndestructive = true");
    for (step, said) in [
        ("{ command = 'book run', input = { count = 1 } }", "runs itself"),
        ("{ command = 'pod lst', input = { node = 'a' } }", "did you mean `pod list`"),
        ("{ command = 'runs list' }", "there is no command `runs list` to call"),
        ("{ command = 'pod list' }", "`pod list` needs `node`"),
        (
            "{ command = 'pod list', input = { node = '{{ steps.later }}' } }",
            "`steps.later` has no result here",
        ),
        ("{ command = 'pod list', input = { node = '{{ item }}' } }", "names `item`"),
        ("{ command = 'pod list', input = { node = 'a' }, until = 'result' }", "needs a `timeout`"),
        (
            "{ command = 'pod evict', input = { pod = 'a' }, until = 'result', timeout = '1m' }",
            "is not a plain read",
        ),
        ("", "has 0 steps"),
    ] {
        let problem = runbook(&keys, step).err().unwrap();
        assert!(problem.contains(said), "{step}: {problem}");
    }
}

#[test]
fn a_guard_that_could_not_work_is_named() {
    let freeze =
        |keys: &str| cluster(Surface::Slack).adding(&format!("[freezes.one]\nreason = 'Because.'\n{keys}"));
    for (setup, said) in [
        (
            cluster(Surface::Slack)
                .changing("preview = { command = \"app show\"", "preview = { command = \"app build\""),
            "must be a plain read",
        ),
        (cluster(Surface::Slack).changing("count = 2", "count = 9"), "must be from 1 to 5"),
        (
            freeze("actions = ['deplyo:write']\nfrom = 'Fri 15:00'\nto = 'Mon 06:00'"),
            "no write has the action",
        ),
        (freeze("actions = ['*']\nfrom = 'Fri 3pm'\nto = 'Mon 06:00'"), "not a time of the week or a date"),
        (freeze("actions = ['*']\nfrom = 2027-12-20\nto = 2027-01-03"), "ends before it begins"),
        (
            freeze("actions = ['*']\nfrom = 'Fri 15:00'\nto = 'Mon 06:00'\noverride = ['led']"),
            "there is no role `led`",
        ),
    ] {
        let problem = checked(setup).err().unwrap();
        assert!(problem.contains(said), "{said}: {problem}");
    }
}

#[test]
fn what_a_role_gains_only_through_a_runbook_is_listed() {
    let gains = checked(cluster(Surface::Slack)).unwrap().gains_through_runbooks();
    let drainer = gains.iter().find(|gain| gain.role.as_str() == "drainer").unwrap();
    assert_eq!(json!(drainer.commands), json!(["host cordon", "pod list", "pod evict"]));
}

#[test]
fn a_file_without_a_feature_keeps_the_names_of_its_commands_for_itself() {
    let own = "[commands.'lock list']\ndescription = 'Lists padlocks.'\neffect = 'read'\ncall = { backend = 'ops', method = 'GET', path = '/' }";
    let config = checked(Setup::default().adding(own)).unwrap();
    assert!(
        config.catalogue.named("lock list").unwrap().builtin().is_none()
            && config.catalogue.named("freeze list").is_none()
    );
}
