use super::forbid;
use crate::catalogue::template::Template;
use crate::catalogue::{Action, Approval, Class, Condition, Effect, Stakes};
use crate::config::diagnostic::{At, Findings};
use crate::config::file::Destructive;

/// The keys that commands and agents share.
pub struct Declared {
    pub effect: Effect,
    pub action: Action,
    pub destructive: Option<Destructive>,
    pub risk: Option<Template>,
    pub approval: Option<Approval>,
}

pub fn stakes(at: At, name: &str, declared: Declared, found: &mut Findings) -> Stakes {
    let Declared { effect, action, destructive, risk, approval } = declared;
    let says_destructive = destructive.is_some();
    let destructive = match destructive {
        None | Some(Destructive::Flag(false)) => None,
        Some(Destructive::Flag(true)) => Some(Condition::default()),
        Some(Destructive::When(condition)) => Some(condition),
    };
    let stakes = Stakes { effect, action, destructive, risk, approval };
    match stakes.base_class() {
        class @ (Class::Read | Class::Exec) => {
            let unused = [("destructive", says_destructive), ("approval", stakes.approval.is_some())];
            forbid(at, &unused, &format!("`{name}`, whose class is {class}"), found);
        }
        Class::Write | Class::Destructive => {
            if !says_destructive {
                let fix = "add `destructive = true`, `destructive = false`, or the input that makes it so";
                found.error(
                    at,
                    format!("`{name}` writes, but does not say whether it is `destructive`"),
                    fix,
                );
            }
            if stakes.risk.as_ref().is_none_or(|risk| risk.0.trim().is_empty()) {
                let fix = "add `risk = \"…\"`: one sentence that people read before they click";
                found.error(at, format!("`{name}` writes, but declares no `risk`"), fix);
            }
        }
    }
    stakes
}
