//! Every limit of the door, named once.

use std::time::Duration;

const MINUTE: u64 = 60;
const HOUR: u64 = 60 * MINUTE;
const DAY: u64 = 24 * HOUR;

/// Carried by every job and stored item.
pub const FORMAT_VERSION: u32 = 1;

pub const MAX_BODY_BYTES: usize = 1024 * 1024;
pub const MAX_MESSAGE_CHARS: usize = 16_000;
pub const MAX_CONFIG_BYTES: usize = 16 * 1024 * 1024;
/// Decoded, and over all its pages. Kubernetes lists 500 deployments in a few MiB.
pub const MAX_BACKEND_BYTES: usize = 16 * 1024 * 1024;
/// A parsed value takes far more memory than its text, so many short ones are limited too.
pub const MAX_BACKEND_VALUES: usize = 1_000_000;
pub const MAX_PAGES: u32 = 100;
/// Of a backend's own words in a failure.
pub const MAX_ERROR_CHARS: usize = 1_500;
/// What one template or expression may give: twice the largest result.
pub const MAX_TEMPLATE_BYTES: usize = 4 * 1024 * 1024;
/// MiniJinja counts one step for each instruction, and one for each 64 bytes built on the way.
pub const MAX_TEMPLATE_STEPS: u64 = 1_000_000;
/// What OpenAI and Bedrock allow in a tool's name.
pub const MAX_TOOL_NAME: usize = 64;

pub const READS: u8 = 4;
pub const REPAIRS: u8 = 2;
pub const OUTPUT_ALLOWANCE: u32 = 8_192;
/// Generous, because a model that thinks spends this too.
pub const MAX_OUTPUT_PER_CALL: u32 = 2_048;
/// The intake gate and the choice of an agent each have at least this long.
pub const LEAST_SIDE_CALL_TIME: Duration = Duration::from_secs(8);
pub const MAX_REASON_CHARS: usize = 300;
/// Lists of `values` that one request may read, verdicts that send it back included.
pub const MAX_LISTINGS: u8 = 12;
/// How long one person's list of `values` is kept.
pub const LISTING_MEMORY: Duration = Duration::from_secs(10);
pub const MAX_LOOKUP_CHARS: usize = 4_000;

/// Past this many commands the operator sees a shortlist, however short they are.
pub const WHOLE_MENU: usize = 40;
pub const SHORTLIST: usize = 12;
/// Of a command's `examples`, and again of its `counterexamples`.
pub const MAX_EXAMPLES: usize = 20;
pub const MAX_EXAMPLE_CHARS: usize = 300;
/// The operator sees this many of each. The search and the verifier see all.
pub const MENU_EXAMPLES: usize = 3;

pub const MAX_TURNS: usize = 12;
pub const MAX_TURN_CHARS: usize = 1_000;
pub const MAX_TARGETS: usize = 8;
pub const THREAD_MEMORY: Duration = Duration::from_secs(30 * DAY);
/// A conversation without a thread never ends, so it forgets sooner.
pub const UNTHREADED_MEMORY: Duration = Duration::from_secs(HOUR);

pub const PREVIEW_LINES: usize = 30;
/// Of any one text that the log keeps.
pub const MAX_RECORDED_CHARS: usize = 4_000;

/// Nothing starts for a request that has waited longer.
pub const MAX_JOB_AGE: Duration = Duration::from_secs(15 * MINUTE);
/// Outlasts a day of Slack's retries and the dead-letter queue's 14 days.
pub const CLAIM_MEMORY: Duration = Duration::from_secs(15 * DAY);
pub const SENTENCES_PER_HOUR: u32 = 1_000;

/// The orders in one sentence.
pub const MAX_ORDERS: usize = 10;
pub const MAX_RUNBOOK_STEPS: usize = 50;
pub const MAX_RUNBOOK_DEPTH: usize = 5;
/// The list of one `each`.
pub const MAX_STEP_ITEMS: usize = 500;
/// A read that `until` repeats counts once.
pub const MAX_PLAN_CALLS: usize = 1_000;
pub const MAX_PLAN_TIME: Duration = Duration::from_secs(DAY);
/// Each approver's id travels in the offer's buttons.
pub const MAX_APPROVALS: u8 = 5;

/// Of one alert's `show` reads.
pub const MAX_SHOWN_READS: usize = 5;
/// In one channel. With their reads and suggestions, that is under Slack's one message a second.
pub const ALERT_THREADS_PER_MINUTE: usize = 8;
/// How long an alert without a thread waits for others to share its summary.
pub const STORM_PAUSE: Duration = Duration::from_secs(30);
/// In one summary. The rest go in the next.
pub const MAX_SUMMARISED_ALERTS: usize = 5_000;
/// What is shown of an alert's name, and of each label.
pub const MAX_ALERT_NAME_CHARS: usize = 200;
pub const MAX_ALERT_LABELS: usize = 30;
/// Of a thread that others began: its first message, and the latest.
pub const MAX_EARLIER_MESSAGES: usize = 6;

/// In one round of an investigation, which has at most [`READS`] rounds.
pub const READS_AT_ONCE: usize = 4;
pub const MAX_SUGGESTIONS: usize = 3;
