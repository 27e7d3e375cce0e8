//! Plain tool calling, to measure the door against: one call of the model, and no guards.

use usher_core::catalogue::{Command, Input};
use usher_core::common::limits::MAX_TURN_CHARS;
use usher_core::common::text::{clip, join};
use usher_core::log::Attempt;
use usher_core::model::{Completion, Example, Fault, Format, Prompt, Purpose, Tool};
use usher_core::request::Brief;
use usher_core::request::thread::Author;

use crate::{BoundCommand, Evaluation, Evaluator};

const SYSTEM: &str = "You are an assistant that runs commands for a team. \
    Call a tool when the user's message asks for what it does, and otherwise answer in words.";

impl Evaluator<'_> {
    pub async fn call_plainly(self, brief: &Brief, max_output: u32) -> Evaluation {
        let (examples, request) = conversation(brief);
        let tools = self.config.catalogue.configured().map(tool).collect();
        let prompt = Prompt {
            caller: Purpose::Operator,
            system: SYSTEM.to_owned(),
            format: Format::Tools { tools, forced: false },
            examples,
            request,
            exchanges: Vec::new(),
            max_output,
            timeout: self.config.door.deadline,
        };
        let heard = self.model.hear(&prompt).await;
        let mut evaluation =
            Evaluation { outage: heard.answer.as_ref().err().copied(), ..Evaluation::default() };
        let answer = heard.answer.unwrap_or_default();
        let calls = answer.calls.iter().map(|call| format!("{} {}", call.name, call.arguments));
        evaluation.prefixes.add(&prompt);
        evaluation.got = self.first_call(&answer);
        evaluation.attempts.push(Attempt {
            caller: prompt.caller,
            model: self.config.model.as_ref().map(|model| model.name.clone()).unwrap_or_default(),
            answer: clip(join(calls.chain([answer.text.clone()]), "\n").trim(), MAX_TURN_CHARS),
            fault: evaluation.outage.map(Fault::Trouble),
            usage: answer.usage,
            latency_ms: heard.latency.as_millis().try_into().unwrap_or(u64::MAX),
            reads_left: 0,
            repairs_left: 0,
        });
        evaluation
    }

    /// A call that its schema refuses could not have run, so it counts as none.
    fn first_call(self, answer: &Completion) -> Option<BoundCommand> {
        let call = answer.calls.first()?;
        let input = match call.arguments.trim() {
            "" => Input::new(),
            arguments => serde_json::from_str(arguments).ok()?,
        };
        self.config.catalogue.by_tool(&call.name)?.bind(input).ok().map(BoundCommand::from)
    }
}

/// Without patterns, as the operator sees it: servers that make a grammar of them misread them.
fn tool(command: &Command) -> Tool {
    let mut schema = command.schema();
    let params = schema["properties"].as_object_mut().into_iter().flat_map(|params| params.values_mut());
    params.filter_map(|param| param.as_object_mut()).for_each(|param| drop(param.shift_remove("pattern")));
    Tool { name: command.tool(), description: command.description.clone(), schema }
}

/// The thread as a chat: the door's turns are the assistant's, and everyone else's the user's.
fn conversation(brief: &Brief) -> (Vec<Example>, String) {
    let (mut earlier, mut said) = (Vec::new(), Vec::new());
    for turn in &brief.context.turns {
        match &turn.author {
            Author::Door if said.is_empty() => said.push(format!("You wrote: {}", turn.text)),
            Author::Door => {
                earlier.push(Example { request: join(said.drain(..), "\n"), answer: turn.text.clone() })
            }
            Author::Person(_) if turn.is_by(&brief.requester) => said.push(turn.text.clone()),
            Author::Person(_) => said.push(format!("Another person wrote: {}", serde_json::json!(turn.text))),
        }
    }
    (earlier, join(said.iter().chain([&brief.text]), "\n"))
}
