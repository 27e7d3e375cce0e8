//! Keys, and the line that they are editing. A reply may be printed at any time without losing it.

use std::process::{Command, Stdio};

use console::{Key, Term};
use tokio::sync::mpsc;

const CTRL_D: char = '\u{4}';
const CTRL_U: char = '\u{15}';
const CTRL_W: char = '\u{17}';

pub enum Typed {
    Nothing,
    Line(String),
    Escape,
    End,
}

pub struct Keyboard {
    keys: mpsc::UnboundedReceiver<Key>,
    pub before_cursor: String,
    pub after_cursor: String,
    history: Vec<String>,
    /// How many lines back in the history the line came from.
    recalled: usize,
    /// The terminal's settings: a read that is under way at the end would leave it raw.
    settings: Option<String>,
}

fn stty(argument: &str) -> Option<String> {
    let output = Command::new("stty").arg(argument).stdin(Stdio::inherit()).output().ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

impl Keyboard {
    pub fn listen() -> Self {
        let (settings, (sender, keys)) = (stty("-g"), mpsc::unbounded_channel());
        std::thread::spawn(move || {
            let read = std::iter::from_fn(|| Term::stdout().read_key_raw().ok());
            read.take_while(|key| *key != Key::CtrlC).try_for_each(|key| sender.send(key))
        });
        let (before_cursor, after_cursor) = Default::default();
        Self { keys, before_cursor, after_cursor, history: Vec::new(), recalled: 0, settings }
    }

    /// Waits for Ctrl-C. Other keys are dropped, so that none confirms an offer that is not yet shown.
    pub async fn interruption(&mut self) {
        while self.keys.recv().await.is_some() {}
    }

    pub async fn next(&mut self, is_offered: bool) -> Typed {
        let is_empty = self.before_cursor.is_empty() && self.after_cursor.is_empty();
        match self.keys.recv().await {
            None => Typed::End,
            Some(Key::Char(CTRL_D)) if is_empty => Typed::End,
            Some(Key::Char(key @ ('y' | 'Y' | 'n' | 'N'))) if is_offered => Typed::Line(key.into()),
            Some(Key::Escape) if is_offered => Typed::Escape,
            Some(_) if is_offered => Typed::Nothing,
            Some(Key::Enter) if !is_empty => {
                let line = std::mem::take(&mut self.before_cursor) + &std::mem::take(&mut self.after_cursor);
                self.history.push(line.clone());
                self.recalled = 0;
                Typed::Line(line)
            }
            Some(key) => {
                self.edit(key);
                Typed::Nothing
            }
        }
    }

    fn edit(&mut self, key: Key) {
        let (before, after) = (&mut self.before_cursor, &mut self.after_cursor);
        match key {
            Key::Char(CTRL_U) => before.clear(),
            Key::Char(CTRL_W) => before.truncate(before.trim_end().rfind(' ').map_or(0, |space| space + 1)),
            Key::Char(letter) if !letter.is_control() => before.push(letter),
            Key::Backspace => drop(before.pop()),
            Key::Del if !after.is_empty() => drop(after.remove(0)),
            Key::ArrowLeft => before.pop().into_iter().for_each(|letter| after.insert(0, letter)),
            Key::ArrowRight if !after.is_empty() => before.push(after.remove(0)),
            Key::Home => after.insert_str(0, &std::mem::take(before)),
            Key::End => before.push_str(&std::mem::take(after)),
            Key::ArrowUp if self.recalled < self.history.len() => self.recall(self.recalled + 1),
            Key::ArrowDown if self.recalled > 0 => self.recall(self.recalled - 1),
            _ => {}
        }
    }

    fn recall(&mut self, lines_back: usize) {
        self.recalled = lines_back;
        self.before_cursor = self.history.get(self.history.len() - lines_back).cloned().unwrap_or_default();
        self.after_cursor.clear();
    }
}

impl Drop for Keyboard {
    fn drop(&mut self) {
        self.settings.as_deref().and_then(stty);
    }
}
