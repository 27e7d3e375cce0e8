//! One line of the doctor's report.

use serde::Serialize;
use usher_core::common::redact::redact;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Status {
    Ok,
    Skipped,
    Warning,
    Failed,
}

#[derive(Clone, Debug, Serialize)]
pub struct Finding {
    pub check: String,
    pub status: Status,
    pub detail: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fix: Option<String>,
}

impl Finding {
    pub fn ok(check: impl ToString, detail: impl ToString) -> Self {
        let detail = redact(&detail.to_string()).into_owned();
        Self { check: check.to_string(), status: Status::Ok, detail, fix: None }
    }

    pub fn skipped(check: impl ToString, why: impl ToString) -> Self {
        Self { status: Status::Skipped, ..Self::ok(check, why) }
    }

    pub fn failed(check: impl ToString, detail: impl ToString, fix: impl ToString) -> Self {
        Self { status: Status::Failed, fix: Some(fix.to_string()), ..Self::ok(check, detail) }
    }

    pub fn warning(check: impl ToString, detail: impl ToString, fix: impl ToString) -> Self {
        Self { status: Status::Warning, ..Self::failed(check, detail, fix) }
    }
}

impl std::fmt::Display for Finding {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:7}  {}: {}", self.status, self.check, self.detail)?;
        self.fix.iter().try_for_each(|fix| write!(f, "\n{:7}  To fix it, {fix}.", ""))
    }
}
