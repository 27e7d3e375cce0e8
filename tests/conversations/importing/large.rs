//! A few hand-written commands among hundreds of imported ones.

use serde_json::json;
use usher::starter::Starter;
use usher_core::config::Config;
use usher_tests::*;

fn command(name: &str, description: &str, more: &str) -> String {
    let call = "call = { backend = 'ops', method = 'GET', path = '/x' }";
    format!(
        "[commands.'{name}']\ndescription = '{description}'\neffect = 'read'\nimported = true\n{call}\n{more}\n"
    )
}

fn imported() -> String {
    let filler =
        (0..200).map(|n| command(&format!("gadget show-{n}"), &format!("Show gadget {n} of a service."), ""));
    filler.chain([command("invoices list-overdue", "List the overdue invoices.", "")]).collect()
}

fn large(more: &str) -> Config {
    Config::load(&[Starter::Operations.catalogue(), &imported(), more].join("\n")).unwrap()
}

fn shortlist(config: &Config, request: &str, earlier: &str) -> Vec<String> {
    let chosen = config.catalogue.shortlist(request, earlier, |command| command.builtin().is_none());
    chosen.iter().map(|command| command.name.to_string()).collect()
}

#[test]
fn hand_written_commands_always_open_the_shortlist_and_matches_follow() {
    let config = large("");
    let own = config.catalogue.configured().filter(|command| !command.imported);
    let own: Vec<_> = own.map(|command| command.name.to_string()).collect();
    assert_eq!(shortlist(&config, "ship it", ""), own);
    let invoices = [own, vec!["invoices list-overdue".into()]].concat();
    assert_eq!(shortlist(&config, "which invoice is overdue?", ""), invoices);
    assert_eq!(shortlist(&config, "once more", "which invoice is overdue?"), invoices);
    assert_eq!(shortlist(&config, "which invoice of acme/gadget is overdue?", ""), invoices);
}

#[test]
fn one_group_does_not_fill_the_shortlist() {
    let config = large(&command("parts find", "Find the parts that go into one gadget, by supplier.", ""));
    assert!(
        config.catalogue.search("gadget").position(|command| command.name.as_str() == "parts find")
            > Some(100)
    );
    assert!(shortlist(&config, "gadget", "").contains(&"parts find".to_owned()));
}

#[test]
fn a_word_shared_by_chance_does_not_list_a_command() {
    let config = large(&command("mailer preview", "Preview a newsletter.", ""));
    let is_listed = |request| shortlist(&config, request, "").contains(&"mailer preview".to_owned());
    assert!(is_listed("what does mailer look like?") && !is_listed("scale the mailer service to 4 replicas"));
}

#[test]
fn a_few_wordy_imported_commands_make_a_catalogue_large() {
    let wordy =
        format!("params.filter = {{ type = 'string', description = '{}' }}", "Which ones. ".repeat(80));
    let commands = |count| -> String {
        (0..count).map(|n| command(&format!("gadget show-{n}"), "Show a gadget.", &wordy)).collect()
    };
    let is_large = |more: &str| {
        Config::load(&[Starter::Operations.catalogue(), more].join("\n")).unwrap().catalogue.is_large()
    };
    assert!(!is_large(&commands(3)) && is_large(&commands(12)));
    assert!(!is_large(&commands(12).replace("imported = true", "")));
    assert!(!is_large(&commands(22).replacen("imported = true", "", 21)), "they would not all stand");
}

#[test]
fn a_huge_command_is_listed_only_as_the_best_match() {
    let params: String =
        (0..400).map(|n| format!("params.field{n} = {{ type = 'string', required = false }}\n")).collect();
    let config = large(&command("ledger export", "Export the ledger of invoices.", &params));
    let is_listed = |request| shortlist(&config, request, "").contains(&"ledger export".to_owned());
    assert!(is_listed("export the ledger") && !is_listed("overdue invoices"));
}

#[tokio::test]
async fn the_operator_finds_a_command_that_the_shortlist_missed() {
    let mut team = Setup::default().adding(&imported()).start().await;
    team.model
        .calls("find_commands", json!({"query": "overdue invoices"}))
        .binds("invoices_list_overdue", json!({}));
    team.say(SAM, "who has not paid us?").await;
    assert!(team.heard().text.contains("routed: invoices list-overdue"));
    let offers = |request: &serde_json::Value| request["tools"].to_string().contains("invoices_list_overdue");
    assert_eq!(team.model.asked()[..2].iter().map(offers).collect::<Vec<_>>(), [false, true]);
}
