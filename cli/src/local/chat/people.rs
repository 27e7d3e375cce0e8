//! Who one can be in the local chat, and where: whoever and wherever the roles name.

use indexmap::IndexSet;
use usher_core::catalogue::policy::{ANY, Policy};
use usher_core::common::ids::{ChannelId, GroupId, PersonId};
use usher_core::request::{Person, Standing};

use super::HOME_CHANNEL;
use crate::commands::ask::local_person;

/// Each platform with its kind of group.
const GROUPS: [(&str, &str); 2] = [("slack", "slack-group"), ("discord", "discord-role")];
/// A stand-in's id names their group, since an approval asks about the requester by id alone.
const STAND_IN: &str = "member-of-";
/// No role can name this realm.
const STRANGER: &str = "guest:stranger";

pub fn identify(id: &PersonId) -> Person {
    let kind = GROUPS.iter().find(|(platform, _)| *platform == id.realm());
    let group = kind.zip(id.native().strip_prefix(STAND_IN));
    Person {
        groups: group.iter().map(|((_, kind), group)| GroupId::new(format!("{kind}:{group}"))).collect(),
        ..Person::new(id.clone(), Standing::Member)
    }
}

/// Whoever runs the door, someone for each member of a role, and someone who has no role.
pub fn everyone(policy: &Policy) -> IndexSet<PersonId> {
    let members =
        policy.roles().iter().flat_map(|role| &role.members).filter_map(|member| someone_for(member));
    [local_person()].into_iter().chain(members).chain([PersonId::new(STRANGER)]).collect()
}

fn someone_for(member: &str) -> Option<PersonId> {
    let (prefix, id) = member.split_once(':')?;
    Some(match (GROUPS.iter().find(|(_, kind)| *kind == prefix), prefix, id) {
        // Clients and triggers do not chat.
        (_, "client" | "trigger", _) => return None,
        (Some((platform, _)), ..) => PersonId::on(platform, &format!("{STAND_IN}{id}")),
        (None, _, ANY) => PersonId::on(prefix, "anyone"),
        (None, ..) => PersonId::new(member),
    })
}

pub fn channels(policy: &Policy) -> IndexSet<ChannelId> {
    let named = policy.roles().iter().flat_map(|role| role.channels.iter().flatten()).map(ChannelId::new);
    [ChannelId::new(HOME_CHANNEL)].into_iter().chain(named).collect()
}
