//! What must hold for each parser, whatever it is given. A target panics when it does not.

mod durations;
mod includes;
mod teams;
mod triggers;

use std::sync::LazyLock;
use std::time::Duration;

use jiff::Timestamp;
use usher::starter::{ModelChoice, Starter, configuration};
use usher_adapters::chat::{discord, slack};
use usher_core::catalogue::line;
use usher_core::common::ids::{BackendName, Fingerprint, PersonId, RequestId, RoleName};
use usher_core::common::text::first_invisible;
use usher_core::common::{limits, redact};
use usher_core::config::Config;
use usher_core::decide::{Decision, Event, Instruction, Operation};
use usher_core::execute::ClickKeys;
use usher_core::model::{Completion, ModelResponse, Purpose, ToolCall};
use usher_core::reply::{Part, Reply, Span};
use usher_core::request::{Brief, Click, Entrance, How, Place, Surface, Terms, Token, Verb};
use usher_import::openapi;

pub type Target = fn(&str);

pub const TARGETS: &[(&str, Target)] = &[
    ("line", a_line_is_written_as_it_is_read),
    ("markup", text_comes_back_from_each_platform),
    ("token", only_a_minted_token_opens),
    ("answers", no_answer_skips_the_verdict_or_the_budget),
    ("import", an_import_passes_the_check),
    ("configuration", a_configuration_that_checks_also_loads),
    ("includes", includes::an_included_file_adds_only_commands),
    ("triggers", triggers::an_alert_fills_only_the_values_that_its_rule_names),
    ("teams", teams::markup_keeps_text_and_quotations_apart),
    ("durations", durations::a_duration_keeps_its_length),
];

const NOW: Timestamp = Timestamp::UNIX_EPOCH;
const EVERY_KIND_OF_VALUE: &str = r#"
[commands."thing make"]
description = "Make a thing."
effect = "read"
call = { backend = "ops", method = "POST", path = "/things" }
params.name = { type = "string", positional = true }
params.size = { type = "number", required = false }
params.big = { type = "boolean", default = false }
params.tags = { type = "array", items = { type = "string" }, required = false }
params.labels = { type = "object", required = false }
params.any = { required = false }
params.wait = { type = "string", format = "duration", required = false }
"#;

static CONFIG: LazyLock<Config> = LazyLock::new(|| {
    Config::load(&(configuration(&ModelChoice::Openai, &[Starter::Operations]) + EVERY_KIND_OF_VALUE))
        .unwrap()
});

fn someone() -> PersonId {
    PersonId::on("discord", "1")
}

fn a_line_is_written_as_it_is_read(text: &str) {
    usher_core::request::agent_pick(text);
    let catalogue = &CONFIG.catalogue;
    if let Ok(bind) = line::parse(catalogue, text) {
        let written = line::canonical(catalogue.command(&bind.command).unwrap(), &bind.input);
        assert_eq!(line::parse(catalogue, &written), Ok(bind), "{written}");
    }
}

fn text_comes_back_from_each_platform(text: &str) {
    redact::redact(&slack::plain_text(text, Some("UBOT")));
    assert_eq!(slack::plain_text(&slack::escape(text), Some("UBOT")), text.trim());
    // No line of an offer is longer, or has such characters.
    if text.len() <= usher_core::request::BUTTONS.line_bytes && first_invisible(text).is_none() {
        let parts = vec![
            Part::Block(text.into()),
            Part::Text(vec![text.into()]),
            Part::Note(vec![Span::Person(someone())]),
        ];
        let layout = discord::Layout::of(&Reply { parts, ..Reply::default() });
        if layout.files.is_empty() {
            assert_eq!(discord::offered(&layout.message), Some((text.to_owned(), someone(), Vec::new())));
        }
    }
}

/// The first line of `text` is put for the token's start, and the rest for the offer's line.
fn only_a_minted_token_opens(text: &str) {
    let keys = ClickKeys::parse(&"k".repeat(32).into()).unwrap();
    let terms = |line: &str| Terms {
        line: line.into(),
        requester: someone(),
        place: Place::typed(Surface::Discord),
        approvers: Vec::new(),
    };
    let signed = terms("flag set beta on");
    let minted =
        keys.mint(&RequestId::derive(&["offer"]), NOW, &Fingerprint::new("abcdef"), Verb::Run, &signed);
    let (start, line) = text.split_once('\n').unwrap_or((text, &signed.line));
    let token = Token(format!("{start}{}", minted.0.get(start.len()..).unwrap_or_default()));
    let click = Click { token, verb: Verb::Run, terms: terms(line) };
    assert_eq!(keys.open(&click, NOW).is_ok(), click.token == minted && click.terms == signed);
}

/// The first line is the request, and each further one an answer: `TOOL|ARGUMENTS`, or text.
fn no_answer_skips_the_verdict_or_the_budget(text: &str) {
    let mut lines = text.lines();
    let roles = ["staff", "operator"].map(RoleName::new).into();
    let brief =
        Brief::new(someone(), roles, Entrance::Chat, lines.next().unwrap_or_default(), Default::default());
    let (mut operation, mut event) = (Operation::new(brief, &CONFIG, NOW), Event::Resume);
    let mut asked = Vec::new();
    loop {
        let said = lines.clone().next().unwrap_or_default();
        event = match operation.step(event, &CONFIG, NOW).instruction {
            Instruction::Conclude(Decision::Command { how: How::Inferred, .. }) => {
                break assert_eq!(asked.last(), Some(&Purpose::Verifier));
            }
            Instruction::Conclude(_) => break,
            Instruction::List(listing) => Event::Listed(listing.read(Ok(said.into()))),
            Instruction::Read(_, reads) => Event::Read(
                reads.iter().map(|_| usher_core::decide::ReadResult::Shown(said.into())).collect(),
            ),
            Instruction::Lookup(_) => Event::LookedUp(Ok(said.into())),
            Instruction::Ask(caller) => {
                asked.push(caller);
                Event::ModelResponse(ModelResponse { answer: Ok(answer(said)), latency: Duration::ZERO })
            }
        };
        lines.next();
    }
    let deciding = asked.iter().filter(|caller| matches!(caller, Purpose::Operator | Purpose::Verifier));
    assert!(deciding.count() <= usize::from(1 + limits::READS + limits::REPAIRS));
}

fn answer(said: &str) -> Completion {
    let pieces: Vec<_> = said.split('|').collect();
    let call = |pair: &[&str]| ToolCall { id: "1".into(), name: pair[0].into(), arguments: pair[1].into() };
    let pairs = pieces.chunks_exact(2);
    Completion { text: pairs.remainder().concat(), calls: pairs.map(call).collect(), ..Completion::default() }
}

fn an_import_passes_the_check(text: &str) {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    let args =
        openapi::Options { file: file.path().into(), backend: BackendName::new("api"), ..Default::default() };
    if let Ok(listing) = openapi::import(&args, None) {
        let whole = format!("[backends.api]\nkind = 'http'\nurl = 'https://example.org'\n{}", listing.toml);
        assert!(Config::check(&whole).is_ok(), "{whole}");
    }
}

fn a_configuration_that_checks_also_loads(text: &str) {
    assert!(Config::check(text).is_err() || Config::load(text).is_ok());
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_seed_and_finding_passes_its_target() {
        for (name, target) in TARGETS {
            for seed in std::fs::read_dir(format!("{}/seeds/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap() {
                target(&String::from_utf8_lossy(&std::fs::read(seed.unwrap().path()).unwrap()));
            }
        }
    }
}
