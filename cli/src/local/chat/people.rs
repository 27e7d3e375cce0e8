//! Who one can be in the local chat, and where: whoever and wherever the roles name.

use indexmap::IndexSet;
use usher_core::catalogue::policy::Policy;
use usher_core::common::ids::{ChannelId, GroupId, PersonId};
use usher_core::request::{Member, Person, Standing, Surface};

use super::HOME_CHANNEL;
use crate::commands::ask::local_person;

/// A stand-in's id names their group, since an approval asks about the requester by id alone.
const STAND_IN: &str = "member-of-";
/// No role can name this realm.
const STRANGER: &str = "guest:stranger";

pub fn identify(id: &PersonId) -> Person {
    let kind = Surface::chats().find(|(surface, _)| surface.to_string() == id.realm());
    let kind = kind.and_then(|(_, abilities)| abilities.groups);
    let group = kind.zip(id.native().strip_prefix(STAND_IN));
    Person {
        groups: group.iter().map(|(kind, group)| GroupId::new(format!("{kind}:{group}"))).collect(),
        ..Person::new(id.clone(), Standing::Member)
    }
}

/// Whoever runs the door, someone for each member of a role, and someone who has no role.
pub fn everyone(policy: &Policy) -> IndexSet<PersonId> {
    let members = policy.roles().iter().flat_map(|role| &role.members).filter_map(someone_for);
    [local_person()].into_iter().chain(members).chain([PersonId::new(STRANGER)]).collect()
}

/// Nobody for a program, which does not chat.
fn someone_for(member: &Member) -> Option<PersonId> {
    let realm = member.surface()?.to_string();
    Some(match member {
        Member::Person(person) => person.clone(),
        Member::Group(group) => PersonId::on(&realm, &format!("{STAND_IN}{}", group.native())),
        Member::Everyone(_) => PersonId::on(&realm, "anyone"),
    })
}

pub fn channels(policy: &Policy) -> IndexSet<ChannelId> {
    let named = policy.roles().iter().flat_map(|role| role.channels.iter().flatten()).map(ChannelId::new);
    [ChannelId::new(HOME_CHANNEL)].into_iter().chain(named).collect()
}
