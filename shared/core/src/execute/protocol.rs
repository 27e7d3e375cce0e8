//! What passes between the machine and its driver.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use url::Url;

use super::{
    AlertWrite, Answer, ConfirmationWrite, Delivery, DeliveryError, Fact, Outbox, Permit, PlanEntry, Query,
    Sending, StepEnd, StepOrder, TriggerNews, Unconfirmed,
};
use crate::catalogue::response::Invoked;
use crate::catalogue::{Agent, Bind};
use crate::common::ids::{MessageId, PersonId, RequestId, RunId, TriggerName};
use crate::decide::Decision;
use crate::log::guards::GuardState;
use crate::log::run::{Report, Run, RunEnd, RunState};
use crate::log::{Attribution, ClaimKey, Entry};
use crate::request::thread::{Checkpoint, Conversation, OpenOffer, Position, Setting, Turn};
use crate::request::{Arrival, Brief, Click, Handle, LineButtons, Origin};

/// Why an execution starts.
#[derive(Clone, Debug)]
pub enum Cause {
    Message {
        brief: Box<Brief>,
        /// Absent when the request was given up before it had one.
        decision: Option<Decision>,
        /// Where the message stands among its thread's turns.
        turn: Option<Position>,
        sign: WorkSign,
    },
    Click(Click),
    Run(Box<RunState>, News),
    Step(Box<StepOrder>),
    /// A read whose result an offer quotes, or a trigger shows.
    Preview(Bind),
    Trigger(TriggerName, TriggerNews),
    /// The time for a client's offer is up.
    Expiry(Box<Unconfirmed>),
}

/// The sign on a message that the door is working on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WorkSign {
    Shown,
    Absent,
}

#[derive(Clone, Debug)]
pub enum News {
    Report(Report),
    /// Its time may have run out, or it is a plan that can go on.
    Timer,
    Stop,
}

/// What the driver knows of the job, beside its contents.
#[derive(Clone, Debug)]
pub struct JobContext {
    pub source: JobSource,
    pub channel: ChannelKind,
    /// Where runs report back, unless the configuration says otherwise.
    pub url: Option<Url>,
    /// Fresh and secret, to serve as a run's token.
    pub random: String,
    /// When the function must have made its last call.
    pub until: Timestamp,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JobSource {
    Queue,
    /// The job has failed too often. Nothing more starts, and the person is told.
    DeadLetter,
}

/// Who can read a place, as its surface knows it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ChannelKind {
    Team,
    /// One person and the door.
    Direct,
    /// Another organisation's.
    Foreign,
}

/// How far earlier deliveries of the job came.
#[derive(Clone, Debug)]
pub enum Progress {
    NotBegun,
    /// Its effect may have happened. The time is that of the first try.
    Begun(Attribution, Timestamp),
    Ended(Outbox),
}

pub enum Event {
    /// The execution is new, or the last instruction had no result.
    Continue,
    Loaded(Vec<(Query, Fact)>),
    Claimed(Progress, Vec<(Query, Fact)>),
    /// None of the last writes landed, and their instruction was not performed.
    Conflict(Guard),
    Responded(Invoked),
    /// With its answer, where the other execution was a step that took place.
    Executed(Option<Box<StepEnd>>),
    /// With the message's id, when it can be edited later.
    Delivered(Result<Option<MessageId>, DeliveryError>),
}

/// What the condition of a write protects.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Guard {
    /// One delivery of a job works at a time.
    Lease,
    /// An offer is spent once.
    Offer,
    /// A new offer has seen all those that it might replace.
    OpenOffers,
    /// One run owns a thread.
    Thread,
    /// A run ends once, and its progress never goes back.
    Run,
    /// No step starts once its plan has been stopped.
    Stop,
    /// Of two clicks on one version of an offer, one changes it.
    Revision,
    /// A lock, the freezes or the temporary roles are as they were read.
    Version,
}

pub struct Transition<'c> {
    /// These land before the instruction is performed.
    pub writes: Vec<Write>,
    pub instruction: Instruction<'c>,
}

pub enum Instruction<'c> {
    Continue,
    Load(Query),
    /// Take the lease, and meanwhile load what is sure to be needed.
    Claim(RequestId, ClaimKey, Vec<Query>),
    Call(Permit<'c>, Box<Sending>),
    /// A steer with `words`, and a stop without.
    Tell {
        agent: &'c Agent,
        run: RunId,
        request: RequestId,
        from: PersonId,
        words: Option<String>,
    },
    Deliver(Origin, Box<Delivery>),
    /// Writes whose failure must not fail the job, because that would repeat a reply.
    TryToWrite(Vec<Write>),
    /// Take another execution to its end.
    Execute(Box<Arrival>, Cause),
    /// Take down the sign that the door is working on this message.
    ClearSign(Origin),
    /// Fail the job for this cause, so that it is delivered again.
    Retry(String),
    Wait(Timestamp),
    /// Queue a timer for this plan now.
    Wake(RunId),
    /// With the answer of a step.
    Finish(Option<Box<StepEnd>>),
}

/// The writes of one transition land together or not at all, except where one says otherwise.
#[derive(Clone, Debug)]
pub enum Write {
    Log(Entry),
    /// An entry about a click or an offer, in the log of another request than the claimed one.
    LogIn(RequestId, Entry),
    /// From here on, nobody may assume that the effect has not happened.
    Begin(Attribution, Timestamp),
    /// The lease is kept while there is mail to deliver, so that no duplicate delivers it too.
    End(Outbox),
    /// Gives up the lease, with what is left to deliver.
    Release(Outbox),
    Turn(Conversation, Position, Turn),
    Checkpoint(Conversation, PersonId, Checkpoint),
    /// For a typed surface. The second answer is sensitive, and is stored only under the handle's key.
    Answer(Box<Answer>, Option<(Box<Answer>, Handle)>),
    Setting {
        scope_key: String,
        setting: Setting,
        value: Option<String>,
    },
    /// For `why`. It lands apart from the rest, and may fail.
    LastRequest(PersonId),
    /// `seen` is the newest offer that the person had been made when these were worked out.
    AddOffer {
        to: (Conversation, PersonId),
        offer: OpenOffer,
        seen: Option<RequestId>,
        closed: Vec<RequestId>,
    },
    CloseOffers((Conversation, PersonId), Vec<RequestId>),
    OfferPosted((Conversation, PersonId), RequestId, MessageId),
    OpenRun(Box<Run>),
    /// Its thread is freed first, apart from the rest.
    CloseRun(Box<Run>, RunEnd),
    /// Renews the run and its hold on the thread, apart from the rest.
    RunProgress(Box<Run>, String, Timestamp),
    StatusPosted(RunId, MessageId),
    /// The entry at this position of a plan's journal.
    PlanEntry(RunId, usize, PlanEntry),
    /// A plan's rows, and when to wake it. They land apart from the rest.
    PlanProgress(RunId, String, Timestamp),
    StopPlan(RunId, PersonId),
    /// Lets the other writes land only while this plan has not been stopped.
    NotStopped(RunId),
    /// Gives up the lease with no result, so that a later job carries on.
    Suspend,
    /// With the version that it replaces.
    Guard(GuardState, Option<String>),
    Buttons(LineButtons),
    Alert(AlertWrite),
    Confirmation(ConfirmationWrite),
}
