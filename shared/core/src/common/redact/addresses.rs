//! The password in a URL or a connection string, as in `postgres://app:…@db` and `app:…@tcp(db)/shop`.

use super::values::{is_placeholder, is_random, is_wordy};
use super::{Span, runs};

pub fn find(text: &str, spans: &mut Vec<Span>) {
    if !text.contains('@') {
        return;
    }
    for run in runs(text, |byte| !byte.is_ascii_whitespace() && byte != b'"') {
        let mut start = run.start;
        for (index, part) in text[run].split("://").enumerate() {
            let found = if index == 0 { without_scheme(part) } else { after_scheme(part) };
            spans.extend(found.map(|span| start + span.start..start + span.end));
            start += part.len() + "://".len();
        }
    }
}

fn after_scheme(address: &str) -> Option<Span> {
    let Some(span) = password(address) else {
        // A token may stand alone before the host, as in a Git remote or Sentry's DSN.
        let (user, _) = address.split_once('@')?;
        return (!user.contains('/') && is_random(user)).then_some(0..user.len());
    };
    let (user, password) = (&address[..span.start], &address[span.clone()]);
    let is_port = password.split_once(['/', '?', ',']).is_some_and(|(port, _)| port.parse::<u16>().is_ok());
    let is_token = is_random(user.trim_end_matches(':')) && is_wordy(password);
    (!is_port && !user.contains(['/', '?', '['])).then_some(if is_token { 0..span.end } else { span })
}

/// `mailto:ana@example.org` and `app:v2@host` have this form too, so it takes more to be sure.
fn without_scheme(address: &str) -> Option<Span> {
    if let Some(login) = address.find("jdbc:oracle:") {
        let start = login + address[login..].find('/')? + 1;
        let end = start + address[start..].find('@')?;
        return (!is_placeholder(&address[start..end])).then_some(start..end);
    }
    let span = password(address)?;
    let (password, host) = (&address[span.clone()], &address[span.end..]);
    let is_made_up = password.len() >= 8
        && !password.contains([':', '/', ',', '+', '=', '<', '|'])
        && !is_wordy(password)
        && !address[..span.start].ends_with("mailto:");
    (is_made_up || host.starts_with("@tcp(") || host.starts_with("@unix(")).then_some(span)
}

/// From the first colon to the last `@` before the path, since a password may hold an `@` itself.
fn password(address: &str) -> Option<Span> {
    let start = address.find(':')? + 1;
    let first = start + address[start..].find('@')?;
    let host = address[first..].split(['/', '?', ',']).next()?;
    let end = first + host.rfind('@')?;
    let is_image = address[end..].starts_with("@sha256:");
    (!is_image && !is_placeholder(&address[start..end])).then_some(start..end)
}
