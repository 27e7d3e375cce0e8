//! The door's own commands. By the time they get here they have met the same rules as any other.

use super::call::{Step, StepEnd, StepKind};
use super::checks::or_else;
use super::conclusion::Visibility;
use super::facts::Known;
use super::machine::{Next, Phase};
use super::{Cause, Execution, Instruction, News, Write};
use crate::catalogue::{Builtin, Command, Input};
use crate::common::ids::{AgentName, RunId};
use crate::common::text::join;
use crate::log::Outcome;
use crate::log::run::{Run, RunEnd, RunState};
use crate::reply::{Reply, door, plans, runs, why};
use crate::request::Place;
use crate::request::thread::{IntakeMode, Setting, SettingScope};

fn text<'a>(input: &'a Input, name: &str) -> Option<&'a str> {
    input.get(name)?.as_str()
}

impl<'c> Execution<'c> {
    pub(super) fn run_builtin(&self, step: &Step<'c>) -> Known<Next<'c>> {
        let (config, input, person) = (self.config, step.task.input(), &step.requester.id);
        let end = |outcome, reply: Reply, visibility, write: Option<Write>| {
            let conclusion = self.conclude_step(step, &StepEnd::new(outcome, reply))?;
            self.conclude(conclusion.seen_by(visibility).writing(write))
        };
        let show = |reply, visibility| end(Outcome::Ran, reply, visibility, None);
        let fail = |outcome, reply| end(outcome, reply, Visibility::AsThePlace, None);
        let Some(builtin) = step.task.command().and_then(Command::builtin) else {
            return Ok(Phase::Done.at_once());
        };
        match builtin {
            Builtin::Help => {
                let topic = join(["topic", "verb"].iter().filter_map(|name| text(&input, name)), " ");
                let roles = self.all_roles(&step.requester)?;
                show(door::help(config, &roles, &topic), Visibility::AsThePlace)
            }
            Builtin::Why => {
                let last = self.facts.last_request(person)?.as_ref();
                match last.map(|request| self.facts.story(request)).transpose()?.and_then(Option::as_deref) {
                    Some(story) => show(why::why(story), self.visibility_of(&story.place)),
                    None => show(door::no_last_request(), Visibility::AsThePlace),
                }
            }
            Builtin::RunsList => {
                let open = self.facts.open_runs()?.iter();
                let listed: Vec<_> = open
                    .filter(|state| state.is_live(self.now) && self.may_know_of(&state.run, step))
                    .collect();
                show(runs::list(&listed), self.visibility_of(listed.iter().map(|state| &state.run.place)))
            }
            Builtin::RunsShow | Builtin::RunsStop => {
                let id = text(&input, "id").unwrap_or_default();
                let state = self.facts.run(&RunId::new(id.to_lowercase()))?.as_deref();
                match state.filter(|state| self.may_know_of(&state.run, step)) {
                    None => fail(Outcome::Failed, runs::not_found(id)),
                    Some(state) if builtin == Builtin::RunsShow => {
                        let reply = if self.could_have_seen(&state.run, step) {
                            runs::status(state)
                        } else {
                            runs::from_elsewhere(state)
                        };
                        show(reply, self.visibility_of([&state.run.place]))
                    }
                    Some(state) if state.end.is_some_and(|end| end != RunEnd::Stopped) => {
                        fail(Outcome::Failed, runs::already_ended(&state.run.id))
                    }
                    Some(state) if state.run.plan.is_some() && state.end.is_some() => {
                        fail(Outcome::Failed, runs::already_ended(&state.run.id))
                    }
                    Some(state) if state.run.plan.is_some() => Ok(self.stop_plan(step, &state.run.id)),
                    Some(state) => Ok(self.stop(step, state)),
                }
            }
            Builtin::Guard(_) => {
                let approver = step.approver.as_ref().map(|approver| &approver.id);
                let changed = self
                    .change_guard(&step.task, &step.requester, approver)
                    .map(|change| (Outcome::Ran, change.unwrap_or_default()));
                let (outcome, (reply, write)) = or_else(changed, |obstacle| {
                    Ok(obstacle.said()).map(|(outcome, reply)| (outcome, (reply, None)))
                })?;
                end(outcome, reply, Visibility::AsThePlace, write)
            }
            Builtin::ConfigShow => show(
                door::settings(config, self.facts.settings(self.place(), person)?),
                Visibility::AsThePlace,
            ),
            Builtin::ConfigSet | Builtin::ConfigClear => match self.change_setting(&input, step) {
                Ok((reply, write)) => end(Outcome::Ran, reply, Visibility::AsThePlace, Some(write)),
                Err(reply) => fail(Outcome::Invalid, *reply),
            },
        }
    }

    /// Whether what was said `there` may be repeated here.
    fn is_same_room(&self, there: &Place) -> bool {
        self.place().channel_name() == there.channel_name() && !there.private && there.surface.is_chat()
    }

    /// For a reply that repeats what was said in these places.
    fn visibility_of<'a>(&self, places: impl IntoIterator<Item = &'a Place>) -> Visibility {
        match places.into_iter().all(|there| self.is_same_room(there)) {
            true => Visibility::AsThePlace,
            false => Visibility::Requester,
        }
    }

    fn could_have_seen(&self, run: &Run, step: &Step) -> bool {
        self.is_same_room(&run.place) || run.attribution.involves(&step.requester.id)
    }

    fn may_know_of(&self, run: &Run, step: &Step) -> bool {
        let (policy, input) =
            (&self.config.policy, Input::from_iter([("id".to_owned(), run.id.as_str().into())]));
        let may_stop = |stop: &Command| {
            step.task.command().is_some_and(|command| command.name == stop.name)
                || policy
                    .authorize(
                        &policy.held_by(&step.requester, self.place()),
                        &stop.stakes.action,
                        Some(&input),
                    )
                    .is_ok()
        };
        self.could_have_seen(run, step) || self.config.catalogue.named("runs stop").is_some_and(may_stop)
    }

    fn stop(&self, step: &Step<'c>, state: &RunState) -> Next<'c> {
        let stop = Instruction::Execute(
            state.run.arrival(self.now).into(),
            Cause::Run(state.clone().into(), News::Stop),
        );
        Phase::Stopped(step.clone().into(), state.run.clone().into()).after(stop)
    }

    /// A call that is under way is left to end, and the plan itself then says how far it got.
    fn stop_plan(&self, step: &Step<'c>, plan: &RunId) -> Next<'c> {
        let said =
            Phase::Called(step.clone().into(), StepEnd::new(Outcome::Ran, plans::stopping(plan)).into());
        Next {
            writes: vec![Write::StopPlan(plan.clone(), step.requester.id.clone())],
            ..said.after(Instruction::Wake(plan.clone()))
        }
    }

    pub(super) fn tell_of_stop(&self, step: &Step<'c>, run: &Run) -> Next<'c> {
        let step = Box::new(Step { kind: StepKind::Stop(run.clone().into()), ..step.clone() });
        let Some(agent) = run.agent.as_ref().and_then(|name| self.config.catalogue.agent(name.as_str()))
        else {
            return Phase::Called(step, StepEnd::new(Outcome::Ran, runs::stopped(run, None)).into())
                .at_once();
        };
        let (request, from) = (self.request.clone(), step.requester.id.clone());
        Phase::Calling(step).after(Instruction::Tell {
            agent,
            run: run.id.clone(),
            request,
            from,
            words: None,
        })
    }

    fn change_setting(&self, input: &Input, step: &Step) -> Result<(Reply, Write), Box<Reply>> {
        // The definition's schema admits nothing but these.
        let setting = text(input, "setting").and_then(|name| name.parse().ok()).unwrap_or(Setting::Agent);
        let scope = text(input, "scope").and_then(|name| name.parse().ok()).unwrap_or(SettingScope::Thread);
        let scope_key =
            scope.key(self.place(), &step.requester.id).ok_or_else(|| door::no_such_scope(scope))?;
        let value = text(input, "value").map(str::to_lowercase);
        let value = value.map(|value| AgentName::of_label(&value).map_or(value, |name| name.to_string()));
        let is_valid = |value: &&String| match setting {
            Setting::Agent => self.config.catalogue.readers().any(|agent| agent.name.as_str() == *value),
            Setting::Intake => value.parse::<IntakeMode>().is_ok(),
        };
        if let Some(invalid) = value.as_ref().filter(|value| !is_valid(value)) {
            return Err(door::bad_setting(self.config, setting, invalid).into());
        }
        Ok((
            door::setting_changed(setting, scope, value.as_deref()),
            Write::Setting { scope_key, setting, value },
        ))
    }
}
