//! Secrets in text that are known by the name before them, or by the name that they are paired with.

use super::assignment::Assigned;
use super::names::{Half, Label, names_a_fact};
use super::values::{Setting, is_placeholder, is_random};
use super::{Span, runs};

/// Programs that take a password after a flag of one letter, and that flag.
const SHORT_FLAGS: &[(&str, &str)] = &[
    ("mysql", "-p"),
    ("mysqldump", "-p"),
    ("mysqladmin", "-p"),
    ("mariadb", "-p"),
    ("mongo", "-p"),
    ("mongosh", "-p"),
    ("login", "-p"),
    ("sshpass", "-p"),
    ("sqlcmd", "-P"),
    ("redis-cli", "-a"),
    ("ldapsearch", "-w"),
];

/// The half of a name and value pair that waits for its other half.
enum Waiting {
    Nothing,
    Name(Option<Label>),
    Value(Assigned),
}

struct Reader<'t> {
    text: &'t str,
    waiting: Waiting,
    previous: &'t str,
    /// Where the last word that speaks of a secret ended, if it is on this line.
    mention: Option<usize>,
    /// The flag after which the program on this line takes its password.
    password_flag: Option<&'static str>,
}

pub fn find(text: &str, spans: &mut Vec<Span>) {
    let mut reader =
        Reader { text, waiting: Waiting::Nothing, previous: "", mention: None, password_flag: None };
    let mut read = 0;
    for word in runs(text, |byte| byte.is_ascii_alphanumeric() || b"_-./".contains(&byte)) {
        if word.start < read {
            continue;
        }
        reader.pass_over(&text[read..word.start]);
        read = word.end;
        if let Some(span) = reader.secret_after(word.clone()) {
            for span in [Some(span.clone()), replacement(text, span.end)].into_iter().flatten() {
                read = read.max(span.end);
                spans.push(span);
            }
        }
        reader.previous = &text[word];
    }
}

/// The new value in a plan's `"old" -> "new"`.
fn replacement(text: &str, end: usize) -> Option<Span> {
    const ARROW: &str = "\" -> ";
    let is_replaced = text[end..].strip_prefix(ARROW).is_some_and(|rest| rest.starts_with('"'));
    is_replaced.then(|| Assigned::word(text, end + ARROW.len(), Setting::Assigned).span(text))
}

impl Reader<'_> {
    fn pass_over(&mut self, gap: &str) {
        if gap.contains(['{', '}']) || self.previous == "-" {
            self.waiting = Waiting::Nothing;
        }
        if gap.contains(['\n', '|', ';', '&']) && !gap.contains('\\') {
            (self.password_flag, self.mention) = (None, None);
        }
    }

    fn secret_after(&mut self, name: Span) -> Option<Span> {
        let (text, word) = (self.text, &self.text[name.clone()]);
        if let Some(span) = self.in_command(name.clone()) {
            return Some(span);
        }
        if word == "SecureString" {
            self.waiting = Waiting::Name(Some(Label::Password));
        }
        let value = Assigned::after(text, name.clone())?;
        let own = Label::of(word);
        if own.is_some() && value.setting == Setting::Beside {
            self.mention = Some(name.end);
        }
        let label = match word {
            _ if value.setting != Setting::Beside => own,
            "Bearer" | "bearer" => {
                return self.covered(Label::Key, Assigned::word(text, value.start, Setting::Flag));
            }
            // "Revoke token 9f8e…" names one by its id.
            _ => own.filter(|label| *label == Label::Password || word.contains(['_', '.'])),
        };
        let secret = label.and_then(|label| self.covered(label, value));
        secret.or_else(|| self.in_sentence(word, value)).or_else(|| self.in_pair(word, value))
    }

    /// As in "the API key for staging: …". Hex there is more likely an id or a commit.
    fn in_sentence(&self, word: &str, value: Assigned) -> Option<Span> {
        const MAX_DISTANCE: usize = 32;
        let is_near = self.mention.is_some_and(|end| value.start - end <= MAX_DISTANCE);
        let is_handed_over =
            is_near && value.setting == Setting::Flag && !word.starts_with('-') && !names_a_fact(word);
        let is_secret = |head: &str| is_random(head) && !head.bytes().all(|byte| byte.is_ascii_hexdigit());
        (is_handed_over && is_secret(value.head(self.text))).then(|| value.span(self.text))
    }

    fn covered(&self, label: Label, value: Assigned) -> Option<Span> {
        let credential = value.past_scheme(self.text).filter(|_| value.setting != Setting::Beside);
        let covers = |value: &Assigned| label.covers(value.head(self.text), value.setting);
        let credential = credential
            .filter(|credential| Label::KeyOrItsName.covers(credential.head(self.text), Setting::Assigned));
        // Only a password has spaces, so any other value may be the first word of its line.
        let first_word = Assigned::word(self.text, value.start, Setting::Flag);
        let first_word =
            || Some(first_word).filter(|word| value.setting == Setting::Assigned && covers(word));
        Some(credential.or(Some(value).filter(covers)).or_else(first_word)?.span(self.text))
    }

    fn in_pair(&mut self, key: &str, mut value: Assigned) -> Option<Span> {
        let half = Half::of(key).filter(|_| value.setting != Setting::Beside)?;
        value.setting = Setting::Assigned;
        let label = || Label::of(value.head(self.text));
        let (label, value) = match (half, std::mem::replace(&mut self.waiting, Waiting::Nothing)) {
            (Half::Value, Waiting::Name(label)) => (label, value),
            (Half::Name, Waiting::Value(value)) => (label(), value),
            (Half::Value, _) => {
                self.waiting = Waiting::Value(value);
                return None;
            }
            (Half::Name, _) => {
                self.waiting = Waiting::Name(label());
                return None;
            }
        };
        self.covered(label?, value)
    }

    /// As in `mysql -p…`, `curl -u ana:…` and `IDENTIFIED BY '…'`.
    fn in_command(&mut self, span: Span) -> Option<Span> {
        let (text, word) = (self.text, &self.text[span.clone()]);
        if let Some((_, flag)) = SHORT_FLAGS.iter().find(|(program, _)| *program == word) {
            self.password_flag = Some(flag);
        }
        let next = span.end + usize::from(text[span.end..].starts_with(' '));
        let value_at = |start| Assigned::word(text, start, Setting::Assigned);
        if let Some(flag) = self.password_flag.filter(|flag| word.starts_with(flag)) {
            // MySQL takes the word after a lone `-p` for a database, so that word must look like a password.
            let (start, setting) = match word == flag && next > span.end {
                true => (next, Setting::Flag),
                false => (span.start + flag.len(), Setting::Assigned),
            };
            let value = Assigned::word(text, start, setting);
            let is_ports = value.head(text).bytes().all(|byte| byte.is_ascii_digit() || byte == b':');
            return if is_ports { None } else { self.covered(Label::Password, value) };
        }
        if matches!(word, "-u" | "--user") && next > span.end {
            let login = value_at(next);
            let (user, password) = login.head(text).split_once(':')?;
            let is_secret = !is_placeholder(password)
                && !user.contains('/')
                && Label::Password.covers(password, Setting::Flag);
            return is_secret.then(|| login.start + user.len() + 1..login.span(text).end);
        }
        let is_sql = word.eq_ignore_ascii_case("by") && self.previous.eq_ignore_ascii_case("identified");
        if is_sql && text[next..].starts_with(['\'', '"']) {
            self.covered(Label::Password, value_at(next))
        } else {
            None
        }
    }
}
