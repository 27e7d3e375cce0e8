//! The XML of AWS's query protocol, in the shape that the AWS CLI prints as JSON.

use quick_xml::Reader;
use quick_xml::escape::unescape;
use quick_xml::events::Event;
use serde_json::{Map, Value};
use usher_core::catalogue::response::{Body, Unread};
use usher_core::common::limits::MAX_BACKEND_VALUES;

const MAX_DEPTH: usize = 64;
/// The names that AWS gives to a list's items.
const ITEM_NAMES: &[&str] = &["member", "item"];

#[derive(Default)]
struct Element {
    text: String,
    children: Vec<(String, Value)>,
}

pub fn body_of(xml: &str) -> Body {
    match document(xml) {
        Ok(value) => Body::Value(value),
        Err(unread) => Body::Unread(unread),
    }
}

fn document(xml: &str) -> Result<Value, Unread> {
    // The parser's own errors quote the document.
    let malformed = || Unread::Malformed("its XML cannot be read".into());
    let mut reader = Reader::from_str(xml);
    reader.config_mut().expand_empty_elements = true;
    let (mut open, mut current, mut elements) = (Vec::new(), Element::default(), 0);
    loop {
        match reader.read_event().map_err(|_| malformed())? {
            Event::Start(_) if elements == MAX_BACKEND_VALUES => return Err(Unread::TooLarge),
            Event::Start(_) if open.len() == MAX_DEPTH => return Err(malformed()),
            Event::Start(_) => {
                elements += 1;
                open.push(std::mem::take(&mut current));
            }
            Event::End(tag) => {
                let (name, ended) = (
                    tag.local_name().to_string(),
                    std::mem::replace(&mut current, open.pop().ok_or_else(malformed)?),
                );
                if open.is_empty() {
                    return Ok(without_envelope(&name, ended.into_value()));
                }
                current.children.push((name, ended.into_value()));
            }
            Event::Text(text) => current.text.push_str(&text.xml10_content()),
            Event::CData(text) => current.text.push_str(&text.xml10_content()),
            Event::GeneralRef(name) => {
                current
                    .text
                    .push_str(&unescape(&format!("&{};", name.xml10_content())).map_err(|_| malformed())?);
            }
            Event::Eof => return Err(malformed()),
            Event::Empty(_) | Event::Comment(_) | Event::Decl(_) | Event::PI(_) | Event::DocType(_) => {}
        }
    }
}

impl Element {
    fn into_value(self) -> Value {
        if self.children.is_empty() {
            // An empty list and an empty text look alike, but only a list is laid out over lines.
            let is_empty_list = self.text.contains('\n') && self.text.trim().is_empty();
            return if is_empty_list { Value::Array(Vec::new()) } else { self.text.into() };
        }
        if self.children.iter().all(|(name, _)| ITEM_NAMES.contains(&name.as_str())) {
            return self.children.into_iter().map(|(_, item)| item).collect();
        }
        let mut fields = Map::new();
        for (name, value) in self.children {
            if let Value::Array(namesakes) = fields.entry(name).or_insert(Value::Array(Vec::new())) {
                namesakes.push(value);
            }
        }
        for field in fields.values_mut() {
            if let Some([only]) = field.as_array_mut().map(Vec::as_mut_slice) {
                *field = only.take();
            }
        }
        fields.into()
    }
}

/// `<XResponse>` holds `<XResult>`, beside a request id that nobody asked for.
fn without_envelope(root: &str, mut value: Value) -> Value {
    let (Some(action), Some(fields)) = (root.strip_suffix("Response"), value.as_object_mut()) else {
        return value;
    };
    fields.shift_remove("ResponseMetadata");
    fields.shift_remove(&format!("{action}Result")).unwrap_or(value)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_list_of_one_is_a_list_and_text_is_unescaped() {
        let xml = r#"<?xml version="1.0"?><ListResponse xmlns="urn:x"><ListResult>
            <Groups><member><Name>a &amp; b&#33;</Name><Zones/><Tag>1</Tag><Tag><![CDATA[<2>]]></Tag></member></Groups>
            </ListResult><ResponseMetadata><RequestId>1</RequestId></ResponseMetadata></ListResponse>"#;
        assert_eq!(
            document(xml).unwrap(),
            json!({"Groups": [{"Name": "a & b!", "Zones": "", "Tag": ["1", "<2>"]}]})
        );
    }

    #[test]
    fn a_broken_deep_or_self_expanding_document_is_refused() {
        let deep = "<a>".repeat(10_000) + &"</a>".repeat(10_000);
        for xml in ["<a><b></a>", "<a><b>1</b>", "</a>", "<!DOCTYPE a [<!ENTITY e 'x'>]><a>&e;</a>", &deep] {
            assert!(document(xml).is_err(), "{xml:.40}");
        }
    }
}
