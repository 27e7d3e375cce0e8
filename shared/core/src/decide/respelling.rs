//! A name that was written as prose, such as "mail relay", takes its spelling from a lookup.
//!
//! This serves a parameter without `values`. A lookup may not show every name, so it never refuses one.

use super::proposal::{Cache, Listed, Listing, Proposal};
use super::{Operation, Phase, StepContext, names};
use crate::catalogue::{Command, Input, Param};
use crate::common::limits::MAX_LISTINGS;
use crate::config::Config;
use crate::request::How;

impl Operation {
    /// The next name whose spelling is uncertain, and the lookup that may have it.
    pub(super) fn respelling<'c>(
        &self,
        command: &'c Command,
        proposal: &Proposal,
        config: &Config,
    ) -> Option<(&'c Param, Listing)> {
        let traced = &proposal.traced;
        let is_uncertain = |param: &&Param| {
            let Some(name) = traced.input.get(&param.name).and_then(|value| value.as_str()) else {
                return false;
            };
            let is_capitalised =
                name.starts_with(char::is_uppercase) && name.chars().skip(1).all(char::is_lowercase);
            let is_joined = traced.rewordings.iter().any(|rewording| rewording.value == name);
            param.values.is_none()
                && param.choices().is_empty()
                && !proposal.listed.contains(&param.name)
                && (name.contains(' ') || is_capitalised || is_joined)
        };
        let listing = |param: &'c Param| {
            let mut lookups = config
                .catalogue
                .lookups_of(command, param)
                .filter(|lookup| config.policy.allows(&self.brief.roles, &lookup.stakes.action));
            let bind = lookups.find_map(|lookup| lookup.bind(Input::new()).ok())?;
            Some((param, Listing { bind, pick: None, cache: Cache::Allowed }))
        };
        let may = proposal.how() == How::Inferred && self.respellings < MAX_LISTINGS;
        command.params.iter().filter(|_| may).filter(is_uncertain).find_map(listing)
    }

    pub(super) fn respell(
        &mut self,
        command: &Command,
        mut proposal: Proposal,
        listed: Listed,
        at: &mut StepContext,
    ) -> Phase {
        let Some((param, listing)) = self.respelling(command, &proposal, at.config) else {
            return self.advance(proposal, at);
        };
        self.respellings += 1;
        proposal.listed.push(param.name.clone());
        let said = proposal.traced.input.get(&param.name).cloned().unwrap_or_default();
        at.records.extend(listing.record(&listed, std::slice::from_ref(&said)));
        if let Listed::Fresh(known) | Listed::Cached(known) = listed
            && let Some(real) = names::matching(&said, &known).filter(|real| param.objection(real).is_none())
        {
            proposal.traced.note_spelling(&said, &real);
            proposal.traced.input.insert(param.name.clone(), real);
        }
        self.advance(proposal, at)
    }
}
