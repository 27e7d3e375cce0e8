//! A JSON value, read from YAML. An integer past 64 bits becomes a float, as it does in a JSON file.

use indexmap::IndexMap;
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{Error, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

pub struct Lenient(pub Value);

impl<'de> Deserialize<'de> for Lenient {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(AnyValue).map(Self)
    }
}

struct AnyValue;

macro_rules! scalars {
    ($($visit:ident: $from:ty => $to:ty,)*) => {$(
        fn $visit<E: Error>(self, value: $from) -> Result<Value, E> {
            Ok(Value::from(value as $to))
        }
    )*};
}

impl<'de> Visitor<'de> for AnyValue {
    type Value = Value;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("a JSON value")
    }

    scalars! {
        visit_bool: bool => bool,
        visit_str: &str => &str,
        visit_i64: i64 => i64,
        visit_u64: u64 => u64,
        visit_f64: f64 => f64,
        visit_i128: i128 => f64,
        visit_u128: u128 => f64,
    }

    fn visit_unit<E: Error>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_none<E: Error>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<Value, A::Error> {
        let items = Vec::<Lenient>::deserialize(SeqAccessDeserializer::new(items))?;
        Ok(items.into_iter().map(|item| item.0).collect())
    }

    fn visit_map<A: MapAccess<'de>>(self, fields: A) -> Result<Value, A::Error> {
        let fields = IndexMap::<String, Lenient>::deserialize(MapAccessDeserializer::new(fields))?;
        Ok(fields.into_iter().map(|(key, field)| (key, field.0)).collect())
    }
}
