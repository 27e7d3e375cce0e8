//! The one place where an answer enters: it is redacted, and then found to be a success, a failure or neither.

use serde_json::Value;

use super::errors::{is_refusal, stated_words, title_of, words_of};
use super::{Body, Done, Extent, Failure, FailureKind, Invoked, Response, Status, Unread};
use crate::catalogue::call::CallContext;
use crate::catalogue::template::{Expression, Scope};
use crate::catalogue::{Command, Effect, Input};
use crate::common::limits::MAX_ERROR_CHARS;
use crate::common::redact::{redact, redact_json};
use crate::common::text::{clip, join};

/// Words of an address that mark it as a place to sign in.
const SIGN_IN: &[&str] =
    &["login", "signin", "sign_in", "sso", "saml", "oauth", "oauth2", "authorize", "auth"];

/// How the answers to one call are read.
pub struct Reading<'a> {
    command: Option<&'a Command>,
    /// Starting a job counts as a write, since it is more than its answer.
    effect: Effect,
    succeeds: Option<(&'a Expression, Scope)>,
}

/// A failure that no answer is behind, such as a connection's, as it may be shown.
pub fn redacted(failure: Failure) -> Failure {
    failure.reworded(|text| clip(&redact(&text), MAX_ERROR_CHARS))
}

impl<'a> Reading<'a> {
    /// For an agent, and for what the door asks a backend about itself.
    pub const NO_COMMAND: Self = Self { command: None, effect: Effect::Write, succeeds: None };

    pub fn of(command: &'a Command, input: &Input, on: &CallContext) -> Self {
        let succeeds = command.call().and_then(|call| call.succeeds.as_ref());
        Self {
            command: Some(command),
            effect: if command.job.is_some() { Effect::Write } else { command.stakes.effect },
            succeeds: succeeds.map(|expression| (expression, on.scope(&command.params, input))),
        }
    }

    pub fn judge(&self, Response { status, mut body, extent }: Response) -> Invoked {
        // Asked first, since `hide` may remove the very field that says so.
        let is_refusal =
            self.succeeds.is_none() && matches!(&body, Body::Value(value) if is_refusal(value, self.effect));
        self.clean(&mut body);
        self.hide(&mut body, &status);
        let invoked = match (status, body) {
            (status, Body::Value(value)) if status.is_success() && is_refusal => {
                Err(refusal(&value, "the backend answered that it did not succeed"))
            }
            (status, body) if status.is_success() => self.accepted(body, extent),
            (Status::Http { code: 300..400, line, location }, _) => {
                self.redirected(&line, location.as_deref())
            }
            (status, body) => Err(refused(status, body)),
        };
        invoked.map_err(|failure| failure.reworded(|text| clip(&text, MAX_ERROR_CHARS)))
    }

    fn clean(&self, body: &mut Body) {
        // A sensitive result is never stored or shown to a model, so its owner gets it as it is.
        if self.command.is_some_and(|command| command.sensitive) {
            return;
        }
        match body {
            Body::Value(value) => redact_json(value),
            Body::WebPage(html) => *html = redact(html).into_owned(),
            Body::File { bytes, .. } => {
                let text = readable_runs(bytes);
                if redact(&text) != text {
                    *body = Body::Unread(Unread::SecretInFile);
                }
            }
            Body::Unread(_) => {}
        }
    }

    /// After redaction, which may need the hidden keys to know a secret. It holds for a sensitive result too.
    fn hide(&self, body: &mut Body, status: &Status) {
        let Some(Command { hide: paths, .. }) = self.command.filter(|command| !command.hide.is_empty())
        else {
            return;
        };
        match body {
            // Without `succeeds` no web page passes for a result.
            Body::WebPage(_) if self.succeeds.is_none() => {}
            Body::Value(Value::String(_)) | Body::WebPage(_) | Body::File { .. } if status.is_success() => {
                *body = Body::Unread(Unread::Malformed("`hide` needs JSON or XML, and it is neither".into()));
            }
            Body::Value(Value::String(error)) => error.clear(),
            Body::Value(value) => paths.iter().for_each(|path| path.remove_from(value)),
            Body::WebPage(_) | Body::File { .. } | Body::Unread(_) => {}
        }
    }

    fn accepted(&self, body: Body, extent: Extent) -> Invoked {
        let unknown = |cause| Err(Failure::Unknown { cause });
        match body {
            Body::Value(value) => match (self.meets_condition(&value)?, extent) {
                (Some(false), _) => Err(refusal(&value, "its answer does not meet the command's `succeeds`")),
                (_, Extent::All) => Ok(Done::Whole(value)),
                (_, Extent::More) => Ok(Done::Partial(value)),
            },
            Body::WebPage(html) if self.meets_condition(&html.as_str().into())? == Some(true) => {
                Ok(Done::Whole(html.into()))
            }
            Body::WebPage(html) => {
                let title = title_of(&html).map(|title| format!(", “{title}”,")).unwrap_or_default();
                unknown(format!("the backend answered with a web page{title} and not with a result"))
            }
            // A read is nothing but its answer.
            Body::Unread(unread) if self.effect == Effect::Read => {
                Err(Failure::lasting(format!("its answer {unread}")))
            }
            Body::Unread(unread) if self.meets_condition(&Value::Null)? == Some(false) => {
                unknown(format!("its answer {unread}"))
            }
            Body::Unread(unread) => Ok(Done::Unread(unread)),
            Body::File { .. } if self.meets_condition(&Value::Null)? == Some(false) => {
                unknown("its answer is a file, which the command's `succeeds` cannot read".into())
            }
            Body::File { media_type, bytes } => Ok(Done::File { media_type, bytes }),
        }
    }

    /// Nothing for a command without `succeeds`.
    fn meets_condition(&self, result: &Value) -> Result<Option<bool>, Failure> {
        let Some((expression, scope)) = &self.succeeds else { return Ok(None) };
        expression.holds(&scope.clone().with("result", result)).map(Some).map_err(|error| Failure::Unknown {
            cause: format!("the command's `succeeds` does not fit the answer ({})", error.kind()),
        })
    }

    /// 303 sends the caller on to the outcome of what was done. So may 302, which also leads to login pages.
    fn redirected(&self, line: &str, location: Option<&str>) -> Invoked {
        let place = location.unwrap_or_default().split('?').next().unwrap_or_default().to_ascii_lowercase();
        let is_sign_in =
            place.replace("sign-in", "signin").split(['/', '.', ':']).any(|word| SIGN_IN.contains(&word));
        let whither = if is_sign_in { ", to a page for signing in" } else { "" };
        let said = format!("HTTP {line}{whither}; the door follows no redirect");
        match (self.effect, line.split(' ').next()) {
            (Effect::Write, Some("303"))
                if !is_sign_in && self.meets_condition(&Value::Null)? != Some(false) =>
            {
                Ok(Done::Whole(Value::Null))
            }
            (Effect::Write, Some("302" | "303")) => Err(Failure::Unknown { cause: said }),
            _ => Err(Failure::lasting(said)),
        }
    }
}

/// The text that `strings` would find in a file. Compressed bytes hold every short shape by chance.
fn readable_runs(bytes: &[u8]) -> String {
    const SHORTEST_RUN: usize = 12;
    // Without its zero bytes, UTF-16 reads as text too.
    let text = String::from_utf8_lossy(bytes).replace('\0', "");
    let is_noise = |c: char| c == char::REPLACEMENT_CHARACTER || (c.is_control() && !c.is_ascii_whitespace());
    join(text.split(is_noise).filter(|run| run.len() >= SHORTEST_RUN), "\n")
}

/// Quotes only the words of an error. The rest is a result, which `reply` may be there to hide.
fn refusal(body: &Value, otherwise: &str) -> Failure {
    Failure::lasting(body.as_object().and_then(stated_words).unwrap_or_else(|| otherwise.to_owned()))
}

fn refused(status: Status, body: Body) -> Failure {
    let words = match body {
        Body::Value(error) => words_of(&error).trim().to_owned(),
        Body::WebPage(html) => title_of(&html).unwrap_or_default(),
        Body::File { .. } | Body::Unread(_) => String::new(),
    };
    let Status::Http { code, line, .. } = &status else {
        let words = if words.is_empty() { "it gave no reason".to_owned() } else { words };
        return if matches!(status, Status::Killed) {
            Failure::Unknown { cause: words }
        } else {
            Failure::lasting(words)
        };
    };
    let is_in_doubt = is_gateways_doubt(*code, &words);
    let error = if words.is_empty() || words == *line {
        format!("HTTP {line}")
    } else {
        format!("{words} (HTTP {code})")
    };
    match code {
        _ if is_in_doubt => Failure::Unknown { cause: error },
        404 => Failure::Failed { error, trouble: FailureKind::NotFound },
        429 | 500.. => Failure::passing(error),
        _ => Failure::lasting(error),
    }
}

/// A gateway that passed the call on, and then lost its answer, does not know what the service did.
fn is_gateways_doubt(code: u16, words: &str) -> bool {
    // Envoy answers 503 both when it reached nobody and when the service hung up, and says which.
    const HUNG_UP: [&str; 4] = ["connection termination", "remote reset", "local reset", "protocol error"];
    match code {
        // 520 and 524 are Cloudflare's, and some proxies time out with 598 or 599.
        502 | 504 | 520 | 524 | 598 | 599 => true,
        503 => words.contains("reset before headers") && HUNG_UP.iter().any(|reason| words.contains(reason)),
        _ => false,
    }
}
