//! As much of IAM as the template's roles use. Anything else in a statement fails the test.

use serde_json::Value;
use usher_core::common::text::bare;
use usher_tests::fake::aws::{ACCOUNT, REGION};

use crate::template::{Template, each, fields};

#[derive(Clone, Debug, PartialEq)]
pub struct Access {
    pub action: String,
    pub resource: String,
    /// DynamoDB's partition keys.
    pub keys: Vec<String>,
}

impl Access {
    pub fn new(action: &str, resource: impl ToString) -> Self {
        Self { action: action.into(), resource: resource.to_string(), keys: Vec::new() }
    }

    pub fn in_account(action: &str, resource: &str) -> Self {
        let service = action.split(':').next().unwrap();
        Self::new(action, format!("arn:aws:{service}:{REGION}:{ACCOUNT}:{resource}"))
    }

    pub fn at(self, key: &str) -> Self {
        Self { keys: vec![key.into()], ..self }
    }
}

/// Its statements.
pub struct Role(Vec<Value>);

impl Role {
    pub fn of(function: &str, template: &Template) -> Self {
        let name = template.named_by(&template.properties(function)["Role"]);
        let role = template.properties(name);
        let managed =
            each(&role["ManagedPolicyArns"]).iter().map(|policy| template.properties(&bare(policy)));
        let attached =
            template.of_type("AWS::IAM::Policy").into_iter().map(|policy| template.properties(policy));
        let attached = attached.filter(|policy| each(&policy["Roles"]).iter().any(|role| role == name));
        let policies = each(&role["Policies"]).iter().cloned().chain(managed).chain(attached);
        Self(policies.flat_map(|policy| each(&policy["PolicyDocument"]["Statement"]).to_vec()).collect())
    }

    pub fn allows(&self, access: &Access) -> bool {
        let says = |effect| {
            self.0.iter().any(|statement| statement["Effect"] == effect && covers(statement, access))
        };
        says("Allow") && !says("Deny")
    }
}

fn covers(statement: &Value, access: &Access) -> bool {
    fields(statement).all(|(element, value)| match element.as_str() {
        "Effect" => true,
        "Action" => matches_any(value, &access.action),
        "Resource" => matches_any(value, &access.resource),
        "NotResource" => !matches_any(value, &access.resource),
        "Condition" => fields(value)
            .all(|(operator, tests)| fields(tests).all(|(key, wanted)| holds(operator, key, wanted, access))),
        other => panic!("the rig does not know {other}"),
    })
}

fn holds(operator: &str, key: &str, wanted: &Value, access: &Access) -> bool {
    let part_of_arn = |at| access.resource.split(':').nth(at).unwrap_or_default();
    match (operator, key) {
        ("ForAllValues:StringLike", "dynamodb:LeadingKeys") => {
            access.keys.iter().all(|key| matches_any(wanted, key))
        }
        ("StringEquals", "aws:RequestedRegion") => wanted == part_of_arn(3),
        ("StringEquals", "aws:ResourceAccount") => wanted == part_of_arn(4),
        _ => panic!("the rig does not know {operator} on {key}"),
    }
}

fn matches_any(patterns: &Value, text: &str) -> bool {
    each(patterns).iter().any(|pattern| matches(&bare(pattern), text))
}

fn matches(pattern: &str, text: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('*') else { return pattern == text };
    let tail = text.strip_prefix(start);
    tail.is_some_and(|tail| (0..=tail.len()).filter_map(|at| tail.get(at..)).any(|end| matches(rest, end)))
}
