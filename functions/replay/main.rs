//! Decides recorded requests again, on a schedule. It can run nothing.

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), lambda_runtime::Error> {
    usher_eval::replay::serve_schedule().await
}
