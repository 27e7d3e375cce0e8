//! Works out who is asking, and what they are asking for.

use usher_adapters::driver::Door;
use usher_adapters::job::Stage;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), lambda_runtime::Error> {
    usher_adapters::lambda::serve_jobs(Stage::Route, Door::deciding).await
}
