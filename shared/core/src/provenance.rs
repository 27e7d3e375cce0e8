//! A deterministic guard in front of the verdict: a model may not invent a value.

use serde_json::Value;

use crate::catalogue::{Catalogue, Command, Input, Param};
use crate::decision::Question;
use crate::limits::{MAX_CHOICE_CHARS, MAX_CHOICES};
use crate::operation::Brief;
use crate::record::Lookup;
use crate::text::{bare, join, nearest};

pub enum Doubt {
    Ask(Question),
    /// An optional value that the model should have left out.
    Unstated(String),
}

/// Where values may come from: the requester's own words, their checkpoint, and what lookups showed.
pub struct Sources<'a> {
    brief: &'a Brief,
    request: String,
    /// The request, the requester's earlier turns and their checkpoint.
    own: String,
    /// Each lookup's input and result. A result that only echoes its input has shown nothing.
    found: Vec<(String, String)>,
}

impl<'a> Sources<'a> {
    pub fn new(brief: &'a Brief, lookups: &[Lookup]) -> Self {
        let request = brief.own_request();
        let targets = brief.context.checkpoint.targets().iter().map(|(_, value)| value.clone());
        let own: Vec<_> = brief.own_turns().into_iter().chain(targets).chain([request.clone()]).collect();
        let guess = brief
            .open_question()
            .and_then(|question| question.guess.clone())
            .map(|guess| (String::new(), guess));
        let answered = lookups.iter().filter(|lookup| lookup.ok);
        let found =
            answered.map(|lookup| (join(lookup.input.values().map(bare), "\n"), without_keys(&lookup.text)));
        Self { brief, request, own: own.join("\n"), found: found.chain(guess).collect() }
    }

    pub fn doubt(&self, command: &Command, input: &Input) -> Option<Doubt> {
        let given = command
            .params
            .iter()
            .filter(|param| param.stated)
            .filter_map(|param| Some((param, input.get(&param.name)?)));
        let mut given = given.filter(|(param, value)| param.default() != Some(value));
        let unsourced = |(param, value): &(&Param, &Value)| {
            !says(&self.own, param, value) && !self.is_found(param, value)
        };
        let (required, optional): (Vec<_>, Vec<_>) =
            given.clone().filter(unsourced).partition(|(param, _)| param.required);
        match (required.first(), optional.first()) {
            (Some((param, _)), _) => Some(Doubt::Ask(self.ask_for(command, param, None))),
            (None, Some((param, _))) => Some(Doubt::Unstated(param.name.clone())),
            (None, None) => given
                .find_map(|(param, value)| {
                    self.near_miss(param, value).or_else(|| self.ambiguity(command, param, value))
                })
                .map(Doubt::Ask),
        }
    }

    fn is_found(&self, param: &Param, value: &Value) -> bool {
        self.found.iter().any(|(input, result)| says(result, param, value) && !says(input, param, value))
    }

    fn ask_for(&self, command: &Command, param: &Param, also: Option<String>) -> Question {
        let mut choices = param.choices();
        if choices.is_empty() {
            choices = self.brief.context.checkpoint.values_of(&param.name);
            choices.extend(also.filter(|also| !choices.contains(also)));
        }
        Question::Value { command: command.name.clone(), param: param.name.clone(), choices: few(choices) }
    }

    /// The request names no target, and the checkpoint holds more than one.
    fn ambiguity(&self, command: &Command, param: &Param, value: &Value) -> Option<Question> {
        let is_named = says(&self.request, param, value) || self.is_found(param, value);
        let is_one_of_several =
            param.positional && self.brief.context.checkpoint.values_of(&param.name).len() > 1;
        (is_one_of_several && !is_named).then(|| self.ask_for(command, param, Some(bare(value))))
    }

    /// The person wrote one name and a lookup showed one much like it. They are asked once.
    fn near_miss(&self, param: &Param, value: &Value) -> Option<Question> {
        let text = value.as_str().filter(|_| param.positional && param.choices().is_empty())?;
        if self.brief.open_question().is_some_and(|question| question.guess.is_some()) {
            return None;
        }
        let (said, guess) = match (says(&self.own, param, value), self.is_found(param, value)) {
            (true, false) => (text, self.found_words().find(|found| is_near(text, found))?),
            (false, true) => (words(&self.request).find(|word| is_near(word, text))?, text),
            (true, true) | (false, false) => return None,
        };
        Some(Question::NearMiss { said: said.to_owned(), guess: guess.to_owned() })
    }

    fn found_words(&self) -> impl Iterator<Item = &str> {
        self.found.iter().flat_map(|(_, result)| words(result))
    }

    /// A model's own question gets buttons when it spells out an `enum`, or proposes what a lookup showed.
    pub fn open_question(&self, catalogue: &Catalogue, text: String) -> Question {
        let is_name =
            |word: &&str| !word.chars().all(char::is_alphabetic) && word.contains(char::is_alphabetic);
        let mut proposed: Vec<_> = words(&text)
            .filter(is_name)
            .filter(|word| self.found_words().any(|found| found == *word))
            .collect();
        proposed.dedup();
        let enums = catalogue
            .configured()
            .flat_map(|command| &command.params)
            .filter(|param| param.stated)
            .map(Param::choices);
        let spelt_out = { enums }
            .find(|choices| choices.len() > 1 && choices.iter().all(|choice| has_words(&text, choice)));
        let guess = (proposed.len() == 1).then(|| proposed[0].to_owned());
        let choices = few(spelt_out.unwrap_or_else(|| proposed.into_iter().map(str::to_owned).collect()));
        Question::Open { text, choices, guess }
    }
}

/// JSON, perhaps cut off, with the names of its fields blanked.
fn without_keys(json: &str) -> String {
    let pieces: Vec<_> = json.split('"').collect();
    let is_key = |at: usize| pieces.get(at + 1).is_some_and(|next| next.starts_with(':'));
    join(
        pieces
            .iter()
            .enumerate()
            .map(|(at, piece)| if is_key(at) && json.starts_with(['{', '[']) { "" } else { piece }),
        " ",
    )
}

fn few(choices: Vec<String>) -> Vec<String> {
    let fit = choices.len() <= MAX_CHOICES
        && choices.iter().all(|choice| (1..=MAX_CHOICE_CHARS).contains(&choice.len()));
    if fit { choices } else { Vec::new() }
}

fn is_near(said: &str, name: &str) -> bool {
    let is_start = said.len() * 2 >= name.len() && name.to_lowercase().starts_with(&said.to_lowercase());
    // `1.2.4` beside `1.2.3` is another version, and no slip.
    let letters = |text: &str| text.replace(|c: char| c.is_ascii_digit(), "").to_lowercase();
    said.len() >= 4 && letters(said) != letters(name) && (is_start || nearest(said, [name]).is_some())
}

fn says(text: &str, param: &Param, value: &Value) -> bool {
    let is_aliased = || param.aliases.iter().any(|(alias, to)| to == value && has_words(text, alias));
    match value {
        Value::Bool(_) | Value::Null => true,
        Value::Array(items) => !items.is_empty() && items.iter().all(|item| says(text, param, item)),
        Value::Object(fields) => !fields.is_empty() && fields.values().all(|field| says(text, param, field)),
        Value::Number(number) => {
            let is_same = |word: &str| number.is_f64() == word.contains('.') && word == number.to_string();
            let is_close = |word: &str| word.len() < 16 && word.parse().ok() == number.as_f64();
            numbers(text).any(|word| is_same(&word) || is_close(&word)) || is_aliased()
        }
        Value::String(string) => {
            // Nobody says `in_progress` with its underscore.
            let is_spoken =
                || param.choices().contains(string) && has_words(text, &string.replace(['_', '-'], " "));
            has_words(text, string) || is_aliased() || is_spoken()
        }
    }
}

/// Characters that hold a name together, as in `new-cart` and `acme/api`.
const JOINERS: &[char] = &['-', '_', '/', '.', ':'];

/// Thai, Lao and the East Asian scripts put no spaces between words.
fn is_letter(c: char) -> bool {
    c.is_alphanumeric() && !matches!(c, '\u{e00}'..='\u{eff}' | '\u{2e80}'..='\u{d7ff}')
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c| !is_letter(c) && !JOINERS.contains(&c))
        .map(|word| word.trim_matches(JOINERS))
        .filter(|word| !word.is_empty())
}

/// Each word that could be a number, with its sign; `1,000` is read both as one and as two.
fn numbers(text: &str) -> impl Iterator<Item = String> {
    let runs =
        text.split(|c| !is_letter(c) && !"-_.,".contains(c)).map(|run| run.trim_end_matches(['.', ',']));
    runs.flat_map(|run| run.split(',').map(str::to_owned).chain([run.replace(',', "")]))
}

/// Whether `wanted` is in `text` as whole words, in any letter case.
fn has_words(text: &str, wanted: &str) -> bool {
    let plain =
        |text: &str| text.to_lowercase().replace('’', "'").split_whitespace().collect::<Vec<_>>().join(" ");
    let (text, wanted) = (plain(text), plain(wanted));
    let continues = |next: &mut dyn Iterator<Item = char>, joiners: &[char]| match next.next() {
        Some(c) if joiners.contains(&c) => next.next().is_some_and(is_letter),
        c => c.is_some_and(is_letter),
    };
    // A colon before a value is more often a label, as in `env:staging`, than part of a name.
    !wanted.is_empty()
        && text.match_indices(&wanted).any(|(at, _)| {
            !continues(&mut text[..at].chars().rev(), &JOINERS[..4])
                && !continues(&mut text[at + wanted.len()..].chars(), JOINERS)
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_counts_only_as_whole_words() {
        for (text, value) in [
            ("Ship API.", "api"),
            ("api's logs", "api"),
            ("把api部署", "api"),
            ("env:staging", "staging"),
            ("a  B", "a b"),
        ] {
            assert!(has_words(text, value), "{value} in {text}");
        }
        for (text, value) in
            [("rapid", "api"), ("acme/api", "api"), ("api-gateway", "api"), ("user:44", "user"), ("x", "")]
        {
            assert!(!has_words(text, value), "{value} in {text}");
        }
    }

    #[test]
    fn a_number_is_not_found_inside_a_name_or_without_its_sign() {
        let found: Vec<_> =
            numbers("v2.3 web-4 to -5, or $1,000.").filter_map(|word| word.parse::<f64>().ok()).collect();
        assert!(found.contains(&-5.0) && found.contains(&1000.0));
        assert!(![2.0, 3.0, 4.0, 5.0].iter().any(|number| found.contains(number)));
    }
}
