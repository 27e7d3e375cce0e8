//! Buttons that say a line for whoever presses them, such as Undo and Stop.
//!
//! The client sends back only the set's id and a label. The line is looked up, so it cannot be altered.

use serde::{Deserialize, Serialize};

use super::{Entrance, Message, Place};
use crate::common::ids::RequestId;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LineButtons {
    pub id: RequestId,
    /// They work only in the channel where they were posted.
    pub channel: String,
    /// Each label, with its line.
    pub lines: Vec<(String, String)>,
}

impl LineButtons {
    pub fn new(id: RequestId, place: &Place, lines: Vec<(String, String)>) -> Self {
        Self { id, channel: place.channel_name(), lines }
    }

    /// The message that this press stands for, if it is the press of one of these buttons.
    pub fn resolve(&self, press: &Message, place: &Place) -> Option<Message> {
        let (_, line) = self
            .lines
            .iter()
            .find(|(label, _)| *label == press.text && self.channel == place.channel_name())?;
        Some(Message::new(Entrance::Button, line))
    }
}
