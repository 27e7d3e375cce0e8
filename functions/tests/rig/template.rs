//! The template, with its parameters, conditions and intrinsic functions worked out.

use serde_json::{Map, Value, json};
use usher::stack::Grants;
use usher_core::common::text::{bare, join};
use usher_tests::fake::aws::{ACCOUNT, REGION};

pub const SOURCE: &str = include_str!("../../../infra/template.yaml");
pub const URL: &str = "https://door.lambda-url.example.org/";

pub struct Template {
    pub stack: String,
    pub document: Value,
    overrides: Map<String, Value>,
}

/// A value that may be one thing or a list of them.
pub fn each(value: &Value) -> &[Value] {
    match value {
        Value::Null => &[],
        Value::Array(items) => items,
        one => std::slice::from_ref(one),
    }
}

pub fn fields(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

impl Template {
    /// As deployed with `usher secrets --parameters`.
    pub fn new(stack: &str, grants: Grants) -> Self {
        let template = Self {
            stack: stack.into(),
            document: serde_saphyr::from_str(SOURCE).unwrap(),
            overrides: Map::new(),
        };
        grants.0.iter().fold(template, |template, (name, value)| template.with(name, value))
    }

    pub fn with(mut self, parameter: &str, value: &str) -> Self {
        let declared = &self.document["Parameters"][parameter];
        assert!(declared.is_object(), "the template has no parameter {parameter}");
        let pattern = regex::Regex::new(declared["AllowedPattern"].as_str().unwrap_or("")).unwrap();
        assert!(value.split(',').all(|item| pattern.is_match(item)), "{parameter} does not allow {value}");
        self.overrides.insert(parameter.into(), value.into());
        self
    }

    /// The resources of a type that this deployment has.
    pub fn of_type(&self, kind: &str) -> Vec<&str> {
        let holds = |condition: &str| self.resolve(&self.document["Conditions"][condition]) == true;
        fields(&self.document["Resources"])
            .filter(|(_, resource)| {
                resource["Type"] == kind && resource["Condition"].as_str().is_none_or(holds)
            })
            .map(|(name, _)| name.as_str())
            .collect()
    }

    pub fn properties(&self, resource: &str) -> Value {
        self.resolve(&self.document["Resources"][resource]["Properties"])
    }

    /// The resource that has this ARN.
    pub fn named_by(&self, arn: &Value) -> &str {
        let mut names = fields(&self.document["Resources"]).map(|(name, _)| name);
        names
            .find(|name| *arn == self.attribute(name, "Arn"))
            .unwrap_or_else(|| panic!("nothing has the ARN {arn}"))
    }

    pub fn environment(&self, function: &str) -> Map<String, Value> {
        let (shared, own) = (self.resolve(&self.document["Globals"]["Function"]), self.properties(function));
        let variables =
            [&shared, &own].into_iter().flat_map(|part| fields(&part["Environment"]["Variables"]));
        variables.map(|(name, value)| (name.clone(), value.clone())).collect()
    }

    /// The queues that invoke a function.
    pub fn sources(&self, function: &str) -> Vec<&str> {
        let properties = self.properties(function);
        let events =
            fields(&properties["Events"]).map(|(_, event)| event).filter(|event| event["Type"] == "SQS");
        let events = events.filter(|event| event["Properties"]["Enabled"] == true);
        events.map(|event| self.named_by(&event["Properties"]["Queue"])).collect()
    }

    pub fn reference(&self, name: &str) -> Value {
        let parameter = &self.document["Parameters"][name];
        if parameter.is_object() {
            let value = bare(self.overrides.get(name).unwrap_or(&parameter["Default"]));
            let is_list = parameter["Type"] == "CommaDelimitedList";
            return if is_list { value.split(',').collect() } else { value.into() };
        }
        let resource = &self.document["Resources"][name];
        match (name, resource["Type"].as_str()) {
            ("AWS::StackName", _) => self.stack.as_str().into(),
            ("AWS::Region", _) => REGION.into(),
            ("AWS::AccountId", _) => ACCOUNT.into(),
            ("AWS::NoValue", _) => Value::Null,
            ("AWS::Partition", _) => "aws".into(),
            (_, Some("AWS::DynamoDB::Table")) => self.resolve(&resource["Properties"]["TableName"]),
            (_, Some("AWS::SQS::Queue")) => {
                format!("http://127.0.0.1/{ACCOUNT}/{}", self.attribute(name, "QueueName")).into()
            }
            (_, Some(_)) => name.into(),
            (_, None) => panic!("the template has no {name}"),
        }
    }

    pub fn attribute(&self, name: &str, attribute: &str) -> String {
        let arn = |service: &str, rest: String| format!("arn:aws:{service}:{REGION}:{ACCOUNT}:{rest}");
        match (self.document["Resources"][name]["Type"].as_str().unwrap(), attribute) {
            ("AWS::SQS::Queue", "QueueName") => format!("{}-{name}", self.stack),
            ("AWS::SQS::Queue", "Arn") => arn("sqs", self.attribute(name, "QueueName")),
            ("AWS::DynamoDB::Table", "Arn") => {
                arn("dynamodb", format!("table/{}", bare(&self.reference(name))))
            }
            ("AWS::Lambda::Url", "FunctionUrl") => URL.into(),
            (_, "Arn") => arn("other", name.into()),
            (kind, _) => panic!("the rig does not know the {attribute} of an {kind}"),
        }
    }

    fn resolve(&self, value: &Value) -> Value {
        let object = match value {
            Value::Array(items) => return items.iter().map(|item| self.resolve(item)).collect(),
            Value::Object(object) => object,
            scalar => return scalar.clone(),
        };
        let resolved: Map<_, _> =
            object.iter().map(|(key, value)| (key.clone(), self.resolve(value))).collect();
        let Some((function, given)) =
            resolved.iter().find(|(key, _)| *key == "Ref" || key.starts_with("Fn::"))
        else {
            return resolved.into();
        };
        match (function.as_str(), each(given)) {
            ("Ref", [name]) => self.reference(&bare(name)),
            ("Fn::GetAtt", [name, attribute]) => self.attribute(&bare(name), &bare(attribute)).into(),
            ("Fn::Sub", [text]) => self.substitute(&bare(text), &json!({})),
            ("Fn::Sub", [text, values]) => self.substitute(&bare(text), values),
            ("Fn::Join", [between, items]) => join(each(items).iter().map(bare), &bare(between)).into(),
            ("Fn::Split", [between, text]) => bare(text).split(&bare(between)).collect(),
            ("Fn::Equals", [one, other]) => (one == other).into(),
            ("Fn::If", [condition, yes, no]) => {
                let holds = self.resolve(&self.document["Conditions"][bare(condition)]) == true;
                if holds { yes.clone() } else { no.clone() }
            }
            ("Fn::Not", [condition]) => (*condition != true).into(),
            _ => panic!("the rig does not know {value}"),
        }
    }

    fn substitute(&self, text: &str, values: &Value) -> Value {
        let mut pieces = text.split("${");
        let start = pieces.next().unwrap_or_default().to_owned();
        let filled = pieces.fold(start, |filled, piece| {
            let (name, rest) = piece.split_once('}').unwrap();
            let value = match (values.get(name), name.split_once('.')) {
                (Some(value), _) => bare(value),
                (None, Some((resource, attribute))) => self.attribute(resource, attribute),
                (None, None) => bare(&self.reference(name)),
            };
            filled + &value + rest
        });
        filled.into()
    }
}
