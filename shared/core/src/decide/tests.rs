use std::time::Duration;

use proptest::prelude::*;

use super::*;
use crate::catalogue::Task;
use crate::common::ids::PersonId;
use crate::common::limits::{READS, REPAIRS};
use crate::execute::{Ruling, rule};
use crate::fixtures::{config, seeded, slack_thread};
use crate::model::ToolCall;
use crate::request::{Entrance, Person, Standing};

const CALLS: &[(&str, &str)] = &[
    ("note_write", r#"{"title": "plan"}"#),
    ("note_write", r#"{"title": "plan", "body": "invented"}"#),
    ("note_write", r#"{"title": 3}"#),
    ("note_list", ""),
    ("lookup_note_list", "{}"),
    ("lookup_note_write", r#"{"title": "plan"}"#),
    ("find_commands", r#"{"query": "note"}"#),
    ("verify", r#"{"agrees": true, "reason": "fits"}"#),
    ("verify", r#"{"agrees": false, "reason": "does not fit"}"#),
    ("verify", r#"{"agrees": "true", "reason": "fits"}"#),
    ("agent", r#"{"name": "general"}"#),
    ("nonsense", "{"),
];

/// An answer, and the seconds that it takes.
fn heard() -> impl Strategy<Value = (Result<Completion, Trouble>, u64)> {
    let call = proptest::sample::select(CALLS).prop_map(|(name, arguments)| ToolCall {
        id: "c".into(),
        name: name.into(),
        arguments: arguments.into(),
    });
    let calls = prop_oneof![12 => proptest::collection::vec(call.clone(), 1), 2 => proptest::collection::vec(call, 0..3)];
    let answer =
        calls.prop_map(|calls| Ok(Completion { text: "words".into(), calls, ..Completion::default() }));
    (
        prop_oneof![30 => answer, 1 => Just(Err(Trouble::Unreachable))],
        prop_oneof![30 => 0..5u64, 1 => Just(61)],
    )
}

thread_local! {
    static CONFIG: Config = config();
}

proptest! {
    #![proptest_config(seeded(1500))]

    #[test]
    fn no_answers_exceed_the_budget_skip_the_verdict_or_run_a_write(script in proptest::collection::vec(heard(), 9), chat: bool) {
        CONFIG.with(|config| {
            let person = Person::new(PersonId::new("slack:U1"), Standing::Member);
            let roles = config.policy.held_by(&person, &slack_thread());
            let entrance = if chat { Entrance::Chat } else { Entrance::Prose };
            let start = Timestamp::UNIX_EPOCH;
            let mut operation = Operation::new(Brief::new(person.id, roles.clone(), entrance, "please write the plan", Default::default()), config, start);
            let (mut now, mut event, mut script) = (start, Event::Resume, script.into_iter());
            let (mut calls, mut reads, mut records) = (0, 0, Vec::new());
            let decision = loop {
                let step = operation.step(event, config, now);
                records.extend(step.records);
                // As between two functions.
                operation = serde_json::from_str(&serde_json::to_string(&operation).unwrap()).unwrap();
                event = match step.instruction {
                    Instruction::Conclude(decision) => break decision,
                    Instruction::Read(..) => panic!("no agent here has reads"),
                    Instruction::Lookup(bind) => {
                        assert_eq!(bind.command.as_str(), "note list");
                        reads += 1;
                        Event::LookedUp(Ok("[]".into()))
                    }
                    Instruction::List(_) => panic!("no parameter has `values`"),
                    Instruction::Ask(caller) => {
                        assert_eq!(operation.prompt(config, now).unwrap().caller, caller);
                        calls += u8::from(caller != Purpose::Agent);
                        reads += u8::from(caller == Purpose::Verifier);
                        let (answer, seconds) = script.next().unwrap();
                        now += Duration::from_secs(seconds);
                        Event::ModelResponse(ModelResponse { answer, latency: Duration::ZERO })
                    }
                };
            };
            assert!(reads <= READS && calls <= 1 + READS + REPAIRS);
            assert_eq!(records.iter().filter(|entry| matches!(entry, Entry::Decision(_))).count(), 1);
            if let Decision::Command { bind, how, .. } = decision {
                let verdict = records.iter().rev().find_map(|entry| if let Entry::Verdict(verdict) = entry { Some(verdict) } else { None }).unwrap();
                assert!(verdict.agrees && verdict.command == bind.command && verdict.input == bind.input);
                assert!(now < start + config.door.deadline && !bind.input.contains_key("body"));
                let ruling = rule(&config.policy, &roles, &Task::of_bind(&config.catalogue, &bind).unwrap(), entrance, how);
                assert_eq!(matches!(ruling, Ruling::Run(_)), bind.command.as_str() == "note list");
            }
        });
    }
}
