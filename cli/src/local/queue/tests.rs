use usher_core::common::ids::RunId;

use super::*;

const EXECUTE: QueueName = QueueName::Of(Stage::Execute);

fn job(name: &str) -> Job {
    Job::Silence { run: RunId::new(name) }
}

async fn due(queue: &LocalQueue, from: QueueName) -> Vec<Received> {
    queue.with_table(move |table| table.take(from, 10)).await.unwrap()
}

#[tokio::test]
async fn jobs_pass_only_from_an_ended_process_to_the_same_program() {
    let folder = tempfile::tempdir().unwrap();
    let open = |program| LocalQueue::open(folder.path(), program).unwrap();
    let (first, second, serve) = (open(Program::Dev), open(Program::Dev), open(Program::Serve));
    first.send(&job("at work")).await.unwrap();
    assert_eq!(due(&first, EXECUTE).await.len(), 1);
    first.send(&job("waiting")).await.unwrap();

    second.recover().await.unwrap();
    assert_eq!((second.backlog(), due(&second, EXECUTE).await.len()), (0, 0));
    drop(first);
    serve.recover().await.unwrap();
    second.recover().await.unwrap();
    assert_eq!((serve.backlog(), second.backlog(), due(&second, EXECUTE).await.len()), (0, 2, 2));
}

#[tokio::test]
async fn a_job_that_keeps_ending_its_process_becomes_a_dead_letter() {
    let folder = tempfile::tempdir().unwrap();
    LocalQueue::open(folder.path(), Program::Serve).unwrap().send(&job("fatal")).await.unwrap();
    for from in [EXECUTE; MAX_INTERRUPTIONS as usize].into_iter().chain([QueueName::Dead]) {
        let queue = LocalQueue::open(folder.path(), Program::Serve).unwrap();
        queue.recover().await.unwrap();
        assert_eq!(due(&queue, from).await.len(), 1, "{from}");
    }
}

#[tokio::test]
async fn a_failure_counts_as_a_delivery_and_a_duplicate_does_not() {
    let folder = tempfile::tempdir().unwrap();
    let queue = LocalQueue::open(folder.path(), Program::Dev).unwrap();
    let next = async || loop {
        if let Some(received) = queue.receive(EXECUTE, 1).await.unwrap().pop() {
            break received;
        }
    };
    queue.send(&job("one")).await.unwrap();
    queue.put_back(&next().await, Retry::Duplicate).await.unwrap();
    queue.put_back(&next().await, Retry::Failed).await.unwrap();
    let second = next().await;
    assert_eq!(second.deliveries, 2);

    queue.put_back(&Received { deliveries: MAX_DELIVERIES, ..second }, Retry::Failed).await.unwrap();
    let waits =
        queue.with_table(|table| Ok((table.time_to_next(EXECUTE)?, table.time_to_next(QueueName::Dead)?)));
    assert!(matches!(waits.await.unwrap(), (None, Some(_))));
}

#[tokio::test]
async fn a_full_queue_refuses_new_work_and_takes_the_next_step_of_old_work() {
    let folder = tempfile::tempdir().unwrap();
    let queue = LocalQueue::open(folder.path(), Program::Serve).unwrap();
    for _ in 0..MAX_BACKLOG {
        queue.admit(&job("early")).await.unwrap();
    }
    assert!(queue.admit(&job("late")).await.unwrap_err().to_string().contains("10000 jobs"));
    queue.send(&job("a next step")).await.unwrap();
    for received in due(&queue, EXECUTE).await {
        queue.delete(&received).await.unwrap();
    }
    queue.admit(&job("later")).await.unwrap();
}
