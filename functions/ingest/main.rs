//! Authenticates, normalises, enqueues and acknowledges.

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), lambda_runtime::Error> {
    usher_adapters::lambda::serve_requests().await
}
