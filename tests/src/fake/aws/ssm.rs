//! Parameter Store.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::{Refusal, text};

const MAX_STANDARD_BYTES: usize = 4096;
const MAX_ADVANCED_BYTES: usize = 8192;

/// By name: the type and the value.
#[derive(Default)]
pub struct Parameters(HashMap<String, (String, String)>);

impl Parameters {
    pub fn answer(&mut self, operation: &str, input: &Value) -> Result<Value, Refusal> {
        let name = text(input, "Name")?;
        let is_standard = input["Tier"].is_null() || input["Tier"] == "Standard";
        let limit = if is_standard { MAX_STANDARD_BYTES } else { MAX_ADVANCED_BYTES };
        match operation {
            "GetParameter" => {
                let (kind, value) = self.0.get(name).ok_or("ParameterNotFound")?;
                let is_sealed = kind == "SecureString" && input["WithDecryption"] != true;
                let value = if is_sealed { "ciphertext" } else { value };
                Ok(json!({"Parameter": {"Name": name, "Type": kind, "Value": value}}))
            }
            "PutParameter" if self.0.contains_key(name) && input["Overwrite"] != true => {
                Err("ParameterAlreadyExists")
            }
            "PutParameter" if text(input, "Value")?.len() > limit => Err("ValidationException"),
            "PutParameter" => {
                self.0.insert(
                    name.to_owned(),
                    (text(input, "Type")?.to_owned(), text(input, "Value")?.to_owned()),
                );
                Ok(json!({"Version": 1}))
            }
            _ => Err("InvalidAction"),
        }
    }
}
