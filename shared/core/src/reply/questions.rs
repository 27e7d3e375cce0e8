//! What the door asks about a request, and how it read one.

use super::{Buttons, Reply, code, spans};
use crate::common::ids::{CommandName, RequestId};
use crate::common::text::join;
use crate::decide::{Likeness, Question, Rewording};

pub fn question(id: &RequestId, question: &Question) -> Reply {
    let choices = question.choices();
    let listed = choices.join(" or ");
    let reply = match question {
        Question::Value { command, param, others, .. } => {
            let end = if choices.len() > 1 { format!(": {listed}?") } else { "?".to_owned() };
            let asked = Reply::saying(spans![format!("Which {param}, for "), code(command), end]);
            if *others > 0 {
                asked.note(spans![format!("or send the name of one of the other {others}")])
            } else {
                asked
            }
        }
        Question::Unlisted { said, likeness, unfinished } => {
            let param = &unfinished.param;
            let end = match likeness {
                Likeness::Near => format!(". Did you mean {listed}?"),
                Likeness::Unlike if choices.is_empty() => format!(", nor one like it. Which {param}?"),
                Likeness::Unlike => format!(", nor one like it. Which {param}: {listed}?"),
            };
            Reply::saying(spans![
                code(&unfinished.so_far.command),
                format!(" has no {param} "),
                code(said),
                end
            ])
        }
        Question::NearMiss { said, guess } => {
            Reply::saying(spans!["I found no ", code(said), ". Did you mean ", code(guess), "?"])
        }
        Question::Several => Reply::saying(spans![
            "That is several things, and I cannot do them all in one go. Which should come first?"
        ]),
        Question::Open { text, .. } => Reply::saying(spans![text.as_str()]),
    };
    Reply {
        buttons: (!choices.is_empty()).then(|| Buttons::Choices { question: id.clone(), choices }),
        ..reply
    }
}

/// Nothing when every value is as the requester wrote it.
pub fn rewordings(rewordings: &[Rewording]) -> Reply {
    match join(rewordings.iter().map(|read| format!("{} → {}", read.words, read.value)), ", ") {
        none if none.is_empty() => Reply::default(),
        all => Reply::default().note(spans!["read as: ", code(all)]),
    }
}

pub fn unchecked(param: &str, source: &CommandName, cause: &str) -> Reply {
    Reply::saying(spans![
        format!("Nothing ran: the {param} could not be checked against "),
        code(source),
        format!(": {cause}")
    ])
}
