#[tokio::main]
async fn main() -> std::process::ExitCode {
    usher::commands::main().await
}
