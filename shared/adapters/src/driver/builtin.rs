//! The door's own commands. By the time they get here they have met the same table as any other.

use usher_core::catalogue::{Builtin, Input};
use usher_core::common::ids::{RoleName, RunId};
use usher_core::log::{Attribution, Outcome};
use usher_core::request::thread::IntakeMode;

use usher_core::common::text::join;
use usher_core::log::run::{RunEnd, RunState};
use usher_core::reply::{Reply, door, runs};
use usher_core::request::Place;
use usher_core::request::thread::{Setting, SettingScope};

use super::settle::{Finale, Reach, Scene};
use super::{Door, Result};
use crate::backend;

fn text<'a>(input: &'a Input, name: &str) -> Option<&'a str> {
    input.get(name)?.as_str()
}

/// Whether what was said in `there` may be repeated in `here`.
fn is_same_room(here: &Place, there: &Place) -> bool {
    here.channel_name() == there.channel_name() && !there.private && here.surface.is_chat()
}

impl Door {
    pub(super) async fn run_builtin(
        &self,
        builtin: Builtin,
        input: &Input,
        attribution: Attribution,
        roles: &[RoleName],
        scene: Scene<'_>,
    ) -> Result<Finale> {
        let (config, place) = (&*self.config, &scene.address.origin.place);
        let (outcome, body) = match builtin {
            Builtin::Help => (
                Outcome::Ran,
                door::help(
                    config,
                    roles,
                    &join(["topic", "verb"].iter().filter_map(|name| text(input, name)), " "),
                ),
            ),
            Builtin::Why => return self.why(attribution, place).await,
            Builtin::RunsList => {
                let mut open = self.store.open_runs().await?;
                open.retain(|state| state.is_live(self.now()));
                (Outcome::Ran, runs::list(&open))
            }
            Builtin::RunsShow | Builtin::RunsStop => {
                let id = text(input, "id").unwrap_or_default();
                match self.store.run(&RunId::new(id.to_lowercase())).await? {
                    None => (Outcome::Failed, runs::not_found(id)),
                    Some(state) if builtin == Builtin::RunsStop => {
                        self.stop(&state, &attribution, scene).await?
                    }
                    Some(state) if is_same_room(place, &state.run.place) => {
                        (Outcome::Ran, runs::status(&state))
                    }
                    Some(state) if state.run.attribution.person == attribution.person => {
                        return Ok(Finale {
                            reach: Reach::Requester,
                            ..Finale::new(Outcome::Ran, attribution, runs::status(&state))
                        });
                    }
                    Some(state) => (Outcome::Ran, runs::from_elsewhere(&state)),
                }
            }
            Builtin::ConfigShow => (
                Outcome::Ran,
                door::settings(config, &self.store.settings(place, &attribution.person).await?),
            ),
            Builtin::ConfigSet | Builtin::ConfigClear => {
                self.change_setting(input, &attribution, place).await?
            }
        };
        Ok(Finale::new(outcome, attribution, body))
    }

    async fn why(&self, attribution: Attribution, place: &Place) -> Result<Finale> {
        let story = match self.store.last_request(&attribution.person).await? {
            Some(request) => self.store.story(&request).await?,
            None => None,
        };
        let is_from_elsewhere = story
            .as_ref()
            .and_then(|story| story.place.as_ref())
            .is_some_and(|there| !is_same_room(place, there));
        let reach = if is_from_elsewhere { Reach::Requester } else { Reach::Usual };
        Ok(Finale {
            reach,
            ..Finale::new(
                Outcome::Ran,
                attribution,
                story.as_ref().map_or_else(door::no_last_request, door::why),
            )
        })
    }

    async fn stop(
        &self,
        state: &RunState,
        attribution: &Attribution,
        scene: Scene<'_>,
    ) -> Result<(Outcome, Reply)> {
        let run = &state.run;
        if state.end.is_some_and(|end| end != RunEnd::Stopped) {
            return Ok((Outcome::Failed, runs::already_ended(&run.id)));
        }
        self.end_run(state, RunEnd::Stopped, "", scene.invocation).await?;
        let told = match run.agent.as_ref().and_then(|name| self.config.catalogue.agent(name.as_str())) {
            Some(agent) => backend::agent::tell(
                &self.services,
                agent,
                &run.id,
                &scene.lease.request,
                &attribution.person,
                None,
            )
            .await
            .err(),
            None => None,
        };
        Ok((Outcome::Ran, runs::stopped(run, told.as_ref().map(backend::Failure::text))))
    }

    async fn change_setting(
        &self,
        input: &Input,
        attribution: &Attribution,
        place: &Place,
    ) -> Result<(Outcome, Reply)> {
        // The definition's schema admits nothing but these.
        let setting = text(input, "setting").and_then(|name| name.parse().ok()).unwrap_or(Setting::Agent);
        let scope = text(input, "scope").and_then(|name| name.parse().ok()).unwrap_or(SettingScope::Thread);
        let Some(key) = scope.key(place, &attribution.person) else {
            return Ok((Outcome::Invalid, door::no_such_scope(scope)));
        };
        let value =
            text(input, "value").map(|value| value.to_lowercase().trim_start_matches("agent:").to_owned());
        let is_valid = |value: &&String| match setting {
            Setting::Agent => self.config.catalogue.readers().any(|agent| agent.name.as_str() == *value),
            Setting::Intake => value.parse::<IntakeMode>().is_ok(),
        };
        if let Some(invalid) = value.as_ref().filter(|value| !is_valid(value)) {
            return Ok((Outcome::Invalid, door::bad_setting(&self.config, setting, invalid)));
        }
        self.store.change_setting(&key, setting, value.as_deref()).await?;
        Ok((Outcome::Ran, door::setting_changed(setting, scope, value.as_deref())))
    }
}
