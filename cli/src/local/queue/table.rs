//! The queue's file.
//!
//! It is apart from the store, because a job holds a credential for its reply. Here a deleted row
//! is overwritten and the write-ahead log can be emptied often, and no backup includes it.

use std::path::Path;
use std::time::Duration;

use jiff::Timestamp;
use rusqlite::{Connection, Result, params};
use usher_adapters::queue::{QueueName, Received};

use super::Program;

const BUSY_TIMEOUT: Duration = Duration::from_secs(5);
const SCHEMA: &str = "
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = NORMAL;
    PRAGMA secure_delete = ON;
    CREATE TABLE IF NOT EXISTS jobs (
        id INTEGER PRIMARY KEY,
        process TEXT NOT NULL,
        program TEXT NOT NULL,
        queue TEXT NOT NULL,
        due INTEGER, -- epoch milliseconds, or NULL while the job is at work
        deliveries INTEGER NOT NULL DEFAULT 0,
        interruptions INTEGER NOT NULL DEFAULT 0,
        body TEXT NOT NULL
    );
    CREATE INDEX IF NOT EXISTS jobs_by_due ON jobs (process, queue, due);
";

/// The table as one process sees it: each takes only its own jobs.
pub struct Table {
    connection: Connection,
    process: String,
    program: Program,
}

fn now() -> i64 {
    Timestamp::now().as_millisecond()
}

impl Table {
    pub fn open(path: &Path, process: &str, program: Program) -> Result<Self> {
        let connection = Connection::open(path)?;
        connection.busy_timeout(BUSY_TIMEOUT)?;
        connection.execute_batch(SCHEMA)?;
        Ok(Self { connection, process: process.to_owned(), program })
    }

    fn execute(&self, sql: &str, values: impl rusqlite::Params) -> Result<usize> {
        self.connection.prepare_cached(sql)?.execute(values)
    }

    pub fn insert(&self, queue: QueueName, body: &str) -> Result<usize> {
        self.execute(
            "INSERT INTO jobs (process, program, queue, due, body) VALUES (?, ?, ?, ?, ?)",
            params![self.process, self.program.to_string(), queue.to_string(), now(), body],
        )
    }

    /// Marks the jobs that have been due longest as at work.
    pub fn take(&self, from: QueueName, at_most: usize) -> Result<Vec<Received>> {
        let mut take = self.connection.prepare_cached(
            "UPDATE jobs SET due = NULL, deliveries = deliveries + 1
             WHERE id IN (SELECT id FROM jobs WHERE process = ? AND queue = ? AND due <= ? ORDER BY due, id LIMIT ?)
             RETURNING id, deliveries, body",
        )?;
        let taken = take.query_map(params![self.process, from.to_string(), now(), at_most], |row| {
            let receipt = row.get::<_, i64>(0)?.to_string();
            Ok(Received { from, receipt, deliveries: row.get(1)?, body: row.get(2)? })
        })?;
        taken.collect()
    }

    /// Nothing when no job waits there.
    pub fn time_to_next(&self, queue: QueueName) -> Result<Option<Duration>> {
        let mut first =
            self.connection.prepare_cached("SELECT min(due) FROM jobs WHERE process = ? AND queue = ?")?;
        let due: Option<i64> = first.query_row(params![self.process, queue.to_string()], |row| row.get(0))?;
        Ok(due.map(|due| Duration::from_millis((due - now()).try_into().unwrap_or_default())))
    }

    pub fn put_back(&self, receipt: &str, on: QueueName, deliveries: u32, pause: Duration) -> Result<usize> {
        self.execute(
            "UPDATE jobs SET queue = ?, deliveries = ?, due = ? WHERE id = ?",
            params![on.to_string(), deliveries, now() + pause.as_millis() as i64, receipt],
        )
    }

    pub fn delete(&self, receipt: &str) -> Result<usize> {
        self.execute("DELETE FROM jobs WHERE id = ?", [receipt])
    }

    /// The other processes that have jobs. It steps through the index, a process at a time.
    pub fn other_processes(&self) -> Result<Vec<String>> {
        let mut after = self.connection.prepare_cached("SELECT min(process) FROM jobs WHERE process > ?")?;
        let mut found: Vec<String> = Vec::new();
        while let Some(next) = after.query_row([found.last().map_or("", String::as_str)], |row| row.get(0))? {
            found.push(next);
        }
        found.retain(|process| *process != self.process);
        Ok(found)
    }

    /// Makes an ended process's jobs due here, if it was the same program. A command's jobs become
    /// dead letters under any program, and so do jobs that have been interrupted too often. An
    /// interrupted delivery is no failure, so it is counted apart.
    pub fn adopt(&self, ended: &str, max_interruptions: u32) -> Result<usize> {
        self.execute(
            "UPDATE jobs SET process = ?1, due = min(coalesce(due, 0), ?2),
                 deliveries = max(deliveries - (due IS NULL), 0), interruptions = interruptions + (due IS NULL),
                 queue = iif(program = ?3 OR interruptions + (due IS NULL) >= ?4, ?5, queue)
             WHERE process = ?6 AND program IN (?3, ?7)",
            params![
                self.process,
                now(),
                Program::Command.to_string(),
                max_interruptions,
                QueueName::Dead.to_string(),
                ended,
                self.program.to_string()
            ],
        )
    }

    /// Oldest first, one in memory at a time.
    pub fn each_body(&self, mut visit: impl FnMut(String)) -> Result<()> {
        let mut all = self.connection.prepare("SELECT body FROM jobs WHERE +process = ? ORDER BY id")?;
        all.query_map([&self.process], |row| row.get(0))?.try_for_each(|body| body.map(&mut visit))
    }

    /// Empties the write-ahead log, which still holds copies of deleted rows. It fails while
    /// another process is in the way.
    pub fn empty_log(&self) -> Result<()> {
        let is_busy: bool =
            self.connection.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0))?;
        let busy = rusqlite::ffi::Error::new(rusqlite::ffi::SQLITE_BUSY);
        if is_busy { Err(rusqlite::Error::SqliteFailure(busy, None)) } else { Ok(()) }
    }
}
