//! The promises hold however the machine is interrupted, and however its jobs are repeated and reordered.

mod store;
mod world;

use std::collections::HashSet;

use proptest::prelude::*;

use crate::config::Config;
use crate::fixtures::seeded;
use crate::log::{ClaimKey, Entry, Outcome};
use crate::request::{Entrance, Verb};
use world::{Effect, REQUESTER, World};

const LINES: &[&str] =
    &["item list", "item pin", "item drop", "item wipe", "item sweep", "item sweep", "never mind"];

fn played<'c>(config: &'c Config, lines: &[usize], dice: Vec<u8>) -> World<'c> {
    let mut world = World::new(config, dice);
    for (position, line) in lines.iter().map(|line| LINES[*line]).enumerate() {
        world.say(
            &if line == "item list" { line.to_owned() } else { format!("{line} k{position}") },
            Entrance::Chat,
        );
    }
    world.run();
    world
}

fn config() -> Config {
    Config::load(include_str!("door.toml")).unwrap()
}

fn check_effect(world: &World, position: usize, effect: &Effect) {
    assert!(effect.was_audited, "no effect before its audit entry: {effect:?}");
    let earlier = || world.effects[..position].iter().filter(|earlier| earlier.of == effect.of);
    assert!(
        earlier().all(|it| !it.has_failed || it.key == effect.key),
        "no step after a failure: {effect:?}"
    );
    if !effect.is_write {
        return;
    }
    let may_repeat = |earlier: &Effect| effect.line.starts_with("item pin") && earlier.key == effect.key;
    assert!(
        earlier().filter(|earlier| earlier.line == effect.line).all(may_repeat),
        "no effect twice: {effect:?}"
    );
    assert!(
        !effect.line.starts_with("item drop") || effect.lock_holder.as_ref() == Some(&effect.of),
        "one holder: {effect:?}"
    );

    let spent = world
        .store
        .entries(&effect.of)
        .find_map(|entry| if let Entry::Spent { by, verb } = entry { Some((by, *verb)) } else { None });
    let (by, verb) = spent.expect("no write without a click");
    assert!(
        verb == Verb::Run && world.presses.contains(&(effect.of.clone(), by.clone(), verb)),
        "{effect:?}"
    );
    let approvers: HashSet<_> = world
        .store
        .entries(&effect.key)
        .filter_map(|entry| if let Entry::Started(it) = entry { Some(it) } else { None })
        .flat_map(|it| it.approvers())
        .collect();
    match effect.line.starts_with("item wipe") {
        true => assert!(
            approvers.len() == 2 && approvers.iter().all(|it| it.as_str() != REQUESTER),
            "{approvers:?}"
        ),
        false => assert_eq!(by.as_str(), REQUESTER),
    }
}

fn check_endings(world: &World) {
    let mut ended = HashSet::new();
    for ((request, key), entry) in &world.store.log {
        let Entry::Ended(ending) = entry else { continue };
        let rank = std::mem::discriminant(key);
        assert!(ended.insert((request, rank)), "one ending: {request} {key:?} {ending:?}");
        let mut effects = world.effects.iter().filter(|effect| effect.key == *request && effect.is_write);
        let is_own_command = ending
            .attribution
            .command
            .as_deref()
            .is_some_and(|name| ["item list", "runs stop"].contains(&name));
        match ending.outcome {
            _ if *key == ClaimKey::RunEnd || is_own_command => {}
            Outcome::Ran => assert!(effects.any(|effect| !effect.has_failed), "it did not run: {ending:?}"),
            Outcome::Unknown | Outcome::Offered => {}
            _ => assert!(effects.all(|effect| effect.has_failed), "it may have run: {ending:?}"),
        }
    }
    assert!(world.asked.iter().all(|id| world.answered.contains(id)), "every message and click is answered");
    assert!(world.store.claims.values().all(|claim| !claim.is_held), "no lease is left held");
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn the_promises_hold_through_deaths_repeats_and_reordering(
        lines in prop::collection::vec(0..LINES.len(), 1..5),
        dice in prop::collection::vec(any::<u8>(), 0..3_000),
    ) {
        let config = config();
        let world = played(&config, &lines, dice);
        world.effects.iter().enumerate().for_each(|(position, effect)| check_effect(&world, position, effect));
        check_endings(&world);
        prop_assert_eq!(&world.late_starts, &[]);
    }
}

#[test]
fn left_in_peace_every_kind_of_write_runs() {
    let config = config();
    for (line, calls) in [(1, 1), (2, 1), (3, 1), (4, 4)] {
        assert_eq!(played(&config, &[line], Vec::new()).effects.len(), calls, "{}", LINES[line]);
    }
}
