//! Programs that the demo starts, none of which outlives it.

use std::ffi::OsStr;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result};
use tokio::process::{Child, ChildStdin, Command};

/// Becomes the program, beside a watcher that ends it once standard input closes. The system
/// closes that pipe even when the demo is killed outright.
const TETHERED: &str = r#"exec 3<&0; (read -r _ <&3; kill $$) >/dev/null 2>&1 & exec "$@" </dev/null 3<&-"#;
const TIME_TO_END: Duration = Duration::from_secs(3);

/// The set-up and then the server: one at a time.
#[derive(Default)]
pub struct Children(Option<(Child, Option<ChildStdin>)>);

impl Children {
    pub async fn start(
        &mut self,
        words: &[impl AsRef<OsStr>],
        out: Stdio,
        errors: Stdio,
    ) -> Result<&mut Child> {
        self.end().await;
        let mut command = Command::new("/bin/sh");
        command.args(["-c", TETHERED, "usher"]).args(words).stdin(Stdio::piped()).stdout(out).stderr(errors);
        let mut child = command.spawn().context("the local model needs Linux, macOS or WSL")?;
        let tether = child.stdin.take();
        Ok(&mut self.0.insert((child, tether)).0)
    }

    pub async fn end(&mut self) {
        let Some((mut child, tether)) = self.0.take() else { return };
        drop(tether);
        if tokio::time::timeout(TIME_TO_END, child.wait()).await.is_err() {
            let _ = child.kill().await;
        }
    }
}
