//! Results that come a page at a time.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use url::Url;

use crate::catalogue::template::Template;
use crate::common::text::bare;

/// Where well-known APIs say that there is another page.
#[rustfmt::skip]
const SIGNS_OF_MORE: &[&str] = &[
    "metadata.continue", "nextToken", "NextToken", "NextMarker", "nextPageToken", "next_page_token", "next_cursor",
    "nextCursor", "next_page", "nextLink", "response_metadata.next_cursor", "links.next", "has_more", "hasMore",
];

/// A call's `pages`. `items`, `cursor` and `body` are keys with dots between them.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Pages {
    pub max: u32,
    /// The list that goes on from page to page. Without it, every list does.
    pub items: Option<String>,
    /// Where an answer names the next page. Without it, the `Link` header does.
    pub cursor: Option<String>,
    /// The query parameter that takes the cursor. Without this or `body`, the cursor is an address.
    pub query: Option<String>,
    /// The field of the body that takes the cursor.
    pub body: Option<String>,
}

/// What changes from one page's request to the next.
#[derive(Clone, Debug, PartialEq)]
pub struct PageRequest {
    pub url: Url,
    pub body: Option<Value>,
}

#[derive(Debug, PartialEq)]
pub enum Next {
    End,
    Page(PageRequest),
    /// There is more, in a place that the backend's credentials must not go to.
    Elsewhere,
}

impl Pages {
    /// `link` is the target of the answer's `Link` with `rel="next"`.
    pub fn next(&self, sent: &PageRequest, page: &Value, link: Option<&str>) -> Next {
        let cursor = match &self.cursor {
            Some(path) => page.pointer(&pointer(path)).filter(|cursor| is_set(cursor)).cloned(),
            None => link.map(Value::from),
        };
        let Some(cursor) = cursor else { return Next::End };
        let mut next = sent.clone();
        if let Some(name) = &self.query {
            let others = sent.url.query_pairs().filter(|(other, _)| other != name);
            next.url.query_pairs_mut().clear().extend_pairs(others).append_pair(name, &bare(&cursor));
        } else if let Some(path) = &self.body {
            *path.split('.').fold(next.body.get_or_insert_default(), field_of) = cursor;
        } else {
            match sent.url.join(&bare(&cursor)) {
                Ok(url) if url.origin() == sent.url.origin() && url.authority() == sent.url.authority() => {
                    next.url = url
                }
                _ => return Next::Elsewhere,
            }
        }
        Next::Page(next)
    }

    /// The latest page, with the items of the earlier ones in front of its own.
    pub fn joined(&self, mut earlier: Value, mut latest: Value) -> Value {
        match self.items.as_deref().map(without_result) {
            None | Some("result") => prepend(earlier, &mut latest),
            Some(path) => match earlier.pointer_mut(&pointer(path)) {
                Some(items) => prepend(items.take(), path.split('.').fold(&mut latest, field_of)),
                // A misspelt path must not lose the page.
                None => prepend(earlier, &mut latest),
            },
        }
        latest
    }
}

fn prepend(earlier: Value, latest: &mut Value) {
    match earlier {
        Value::Array(mut items) => {
            // An empty last page may leave its list out.
            latest.as_array_mut().into_iter().for_each(|own| items.append(own));
            *latest = items.into();
        }
        Value::Object(fields) => {
            for (key, field) in fields.into_iter().filter(|(_, field)| holds_list(field)) {
                prepend(field, field_of(latest, &key));
            }
        }
        _ => {}
    }
}

fn holds_list(value: &Value) -> bool {
    value.is_array() || value.as_object().is_some_and(|fields| fields.values().any(holds_list))
}

/// Makes `value` an object, and the field, if need be.
fn field_of<'a>(value: &'a mut Value, key: &str) -> &'a mut Value {
    if !value.is_object() {
        *value = Value::Null;
    }
    &mut value[key]
}

/// Templates call the whole answer `result`, so a path may start with that.
fn without_result(path: &str) -> &str {
    path.strip_prefix("result.").unwrap_or(path)
}

fn pointer(path: &str) -> String {
    format!("/{}", without_result(path).replace('.', "/"))
}

fn is_set(cursor: &Value) -> bool {
    !(cursor.is_null() || cursor == "" || cursor == false || cursor == 0)
}

/// Whether a list says in its own body that it goes on.
pub fn says_there_is_more(page: &Value) -> bool {
    let is_address = |next: &str| next.starts_with("http://") || next.starts_with("https://");
    let has_sign = SIGNS_OF_MORE.iter().any(|path| page.pointer(&pointer(path)).is_some_and(is_set));
    holds_list(page) && (has_sign || page["more"] == true || page["next"].as_str().is_some_and(is_address))
}

/// Whether a template reads a sign of more, and so tells of it in its own words.
pub fn tells_of_more(template: &Template) -> bool {
    let is_sign =
        |name: &String| without_result(name) == "more" || SIGNS_OF_MORE.contains(&without_result(name));
    template.names().unwrap_or_default().iter().filter(|name| name.starts_with("result.")).any(is_sign)
}

/// The target of `rel="next"` in a `Link` header (RFC 8288).
pub fn next_link(header: &str) -> Option<&str> {
    let is_next = |parameter: &str| {
        parameter.split_once('=').is_some_and(|(name, relations)| {
            let mut relations = relations.trim_matches([' ', '"', ',']).split(' ');
            name.trim().eq_ignore_ascii_case("rel")
                && relations.any(|relation| relation.eq_ignore_ascii_case("next"))
        })
    };
    let mut links = header.split('<').filter_map(|link| link.split_once('>'));
    links.find(|(_, parameters)| parameters.split(';').any(is_next)).map(|(target, _)| target)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn pages(table: Value) -> Pages {
        serde_json::from_value(table).unwrap()
    }

    #[test]
    fn the_next_link_is_found_among_others() {
        assert_eq!(
            next_link(r#"</a?p=1>; rel="prev", </a?x=1,2>; rel="next", </z>; rel="last""#),
            Some("/a?x=1,2")
        );
        assert_eq!(next_link("</b>;title=x;REL=Next"), Some("/b"));
        assert_eq!(next_link(r#"</b>; rel="last next""#), Some("/b"));
        assert_eq!(next_link(r#"</next>; rel="next-archive"; title="next""#), None);
    }

    #[test]
    fn no_link_leads_off_the_backends_origin() {
        let sent = PageRequest { url: "https://api.example.org/a".parse().unwrap(), body: None };
        for link in [
            "http://api.example.org/a",
            "//example.org/a",
            "https://api.example.org:8443/",
            "https://x@api.example.org/",
            "\\\\example.org",
        ] {
            assert_eq!(
                pages(json!({"max": 2})).next(&sent, &Value::Null, Some(link)),
                Next::Elsewhere,
                "{link}"
            );
        }
    }

    #[test]
    fn lists_are_joined_and_the_rest_is_the_latest_pages() {
        let (first, last) = (
            json!({"a": {"rows": [1]}, "head": ["x"], "next": "c"}),
            json!({"a": {"rows": [2]}, "head": ["x"]}),
        );
        let named = pages(json!({"max": 2, "items": "result.a.rows"}));
        assert_eq!(named.joined(first.clone(), last), json!({"a": {"rows": [1, 2]}, "head": ["x"]}));
        assert_eq!(
            pages(json!({"max": 2})).joined(first, json!({"a": null})),
            json!({"a": {"rows": [1]}, "head": ["x"]})
        );
    }
}
