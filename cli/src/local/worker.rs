//! Work that is done one piece at a time, without holding up the runtime's threads.

use std::sync::{Arc, OnceLock, mpsc};

use tokio::sync::oneshot;

type Work = Box<dyn FnOnce() + Send>;

#[derive(Default)]
pub struct Worker {
    /// Each piece of work holds a clone until it is done.
    unfinished: Arc<()>,
    sender: OnceLock<mpsc::Sender<Work>>,
}

impl Worker {
    /// A lone piece is done on the spot, which spares two changes of thread. A crowd waits for a
    /// thread of its own: behind an async lock, each turn would also wait for the last holder's task.
    pub async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, oneshot::error::RecvError> {
        let ticket = self.unfinished.clone();
        if Arc::strong_count(&ticket) == 2 {
            return Ok(work());
        }
        let (done, result) = oneshot::channel();
        let _ = self.sender.get_or_init(start).send(Box::new(move || {
            let value = work();
            drop(ticket);
            let _ = done.send(value);
        }));
        result.await
    }
}

/// The thread ends when its worker is dropped.
fn start() -> mpsc::Sender<Work> {
    let (sender, waiting) = mpsc::channel::<Work>();
    std::thread::spawn(move || waiting.into_iter().for_each(|work| work()));
    sender
}
