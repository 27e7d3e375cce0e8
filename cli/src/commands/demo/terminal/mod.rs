//! The demo's chat in the terminal: one thread at a time, from a keyboard or from a script.

mod keyboard;
mod screen;

use std::io::{BufRead, IsTerminal};
use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use tokio::sync::mpsc;
use usher_core::common::ids::{ChannelId, PersonId};
use usher_core::reply::Buttons;
use usher_core::request::{Entrance, Message, Place, Verb};

use crate::commands::ask::local_person;
use crate::local::chat::{Button, Content, HOME_CHANNEL, LocalChat, Post, PressError, new_thread};
use keyboard::{Keyboard, Typed};
use screen::Screen;

const TICK: Duration = Duration::from_millis(120);

struct Terminal<'a> {
    chat: &'a LocalChat,
    person: PersonId,
    place: Place,
    screen: Screen<'a>,
    /// The board's revision, as far as it has been shown.
    shown: u64,
    /// The offer or the question that the next input may answer.
    open: Option<Post>,
}

/// Whether a person is at the keyboard, and no script.
pub fn is_live(json: bool) -> bool {
    std::io::stdin().is_terminal() && std::io::stdout().is_terminal() && !json
}

/// Returns when the person leaves or the script ends. Replies' files are saved in `folder`.
pub async fn converse(chat: &LocalChat, examples: &[&str], folder: &Path, json: bool) -> Result<()> {
    let is_live = is_live(json);
    let mut terminal = Terminal {
        chat,
        person: local_person(),
        place: new_thread(ChannelId::new(HOME_CHANNEL)),
        screen: Screen { folder, json, is_live },
        shown: 0,
        open: None,
    };
    if is_live { terminal.follow_keyboard(examples).await } else { terminal.follow_script().await }
}

impl Terminal<'_> {
    async fn follow_script(&mut self) -> Result<()> {
        let mut lines = script_lines();
        loop {
            tokio::select! {
                () = self.chat.transcript.changes_from(self.shown) => self.catch_up()?,
                line = lines.recv() => match line {
                    Some(line) if self.take(&line).await? => self.await_answer(|| Ok(())).await?,
                    Some(_) => return Ok(()),
                    None => return self.await_runs().await,
                },
            }
        }
    }

    async fn follow_keyboard(&mut self, examples: &[&str]) -> Result<()> {
        self.screen.greet(examples)?;
        let mut keyboard = Keyboard::listen();
        loop {
            let is_offered = matches!(self.buttons(), Some(Buttons::Offer { .. }));
            self.screen.prompt(is_offered, &keyboard)?;
            let typed = tokio::select! {
                () = self.chat.transcript.changes_from(self.shown) => Typed::Nothing,
                typed = keyboard.next(is_offered) => typed,
            };
            match typed {
                Typed::Nothing => self.catch_up()?,
                Typed::Escape => self.open = None,
                Typed::Line(line) if self.take(&line).await? => {
                    let (screen, start) = (self.screen, std::time::Instant::now());
                    tokio::select! {
                        answered = self.await_answer(|| screen.working(start.elapsed())) => answered?,
                        () = keyboard.interruption() => return Ok(screen.clear_line()?),
                    }
                }
                Typed::Line(_) | Typed::End => return Ok(self.screen.clear_line()?),
            }
        }
    }

    fn buttons(&self) -> Option<&Buttons> {
        self.open.as_ref()?.buttons()
    }

    /// Acts on one line of input, and returns whether to go on.
    async fn take(&mut self, line: &str) -> Result<bool> {
        let line = line.trim_start_matches('\u{feff}').trim();
        match (line, self.open.as_ref().zip(self.buttons().and_then(|buttons| button_for(line, buttons)))) {
            ("", _) => {}
            ("/quit" | "/exit", _) => return Ok(false),
            ("/new", _) => {
                (self.place, self.open) = (new_thread(self.place.channel.clone()), None);
                self.screen.aside("A new thread.")?;
            }
            (_, Some((post, button))) => {
                self.screen.pressed(&button)?;
                match self.chat.press(&self.person, &post.id, button).await {
                    // Someone in the playground was quicker, and the next reply shows it.
                    Ok(()) | Err(PressError::NoSuchButton) => {}
                    Err(error) => return Err(error.into()),
                }
            }
            (_, None) => self.chat.say(&self.person, &self.place, Message::new(Entrance::Chat, line)).await?,
        }
        Ok(true)
    }

    async fn await_answer(&mut self, tick: impl Fn() -> std::io::Result<()>) -> Result<()> {
        self.catch_up()?;
        while tokio::time::timeout(TICK, self.chat.queue.idle()).await.is_err() {
            self.catch_up()?;
            tick()?;
        }
        self.catch_up()
    }

    /// The example agent ends with the demo, so a script's runs get their time.
    async fn await_runs(&mut self) -> Result<()> {
        let door = self.chat.runner.door();
        let started_here = |place: &Place| self.chat.transcript.newest(|post| post.place == *place).is_some();
        let mut runs = door.store.open_runs().await?;
        runs.retain(|state| started_here(&state.run.place));
        for id in runs.iter().map(|state| &state.run.id) {
            while door.store.run(id).await?.is_some_and(|state| state.end.is_none()) {
                self.catch_up()?;
                tokio::time::sleep(TICK).await;
            }
        }
        self.await_answer(|| Ok(())).await
    }

    fn catch_up(&mut self) -> Result<()> {
        let (revision, mut posts) = self.chat.transcript.since(self.shown, &self.person);
        posts.retain(|post| post.place == self.place);
        for post in posts {
            match &post.content {
                // It changes once more, when the door has finished with it.
                Content::Said { .. } if post.first_revision <= self.shown => continue,
                Content::Said { by, .. } if *by == self.person => self.open = None,
                Content::Reply(reply) if reply.buttons.is_some() => self.open = Some(post.clone()),
                Content::Said { .. } | Content::Reply(_) => {
                    drop(self.open.take_if(|open| open.id == post.id))
                }
            }
            self.screen.show(&post, &self.person)?;
        }
        self.shown = revision;
        Ok(())
    }
}

/// A choice is picked by its number, unless the line is itself one of the choices.
fn button_for(line: &str, buttons: &Buttons) -> Option<Button> {
    match buttons {
        Buttons::Offer { .. } if line.eq_ignore_ascii_case("y") => Some(Button::Offer(Verb::Run)),
        Buttons::Offer { .. } if line.eq_ignore_ascii_case("n") => Some(Button::Offer(Verb::Cancel)),
        Buttons::Offer { .. } => None,
        Buttons::Choices { choices, .. } => {
            let numbered = || choices.get(line.parse::<usize>().ok()?.checked_sub(1)?);
            choices.iter().find(|choice| *choice == line).or_else(numbered).cloned().map(Button::Choice)
        }
    }
}

/// On a thread of its own, because a read that never returns would keep the runtime from ending.
fn script_lines() -> mpsc::Receiver<String> {
    let (sender, lines) = mpsc::channel(1);
    std::thread::spawn(move || {
        let mut read = std::io::stdin().lock().split(b'\n').map_while(Result::ok);
        read.try_for_each(|line| sender.blocking_send(String::from_utf8_lossy(&line).into_owned()))
    });
    lines
}
