//! Runs a batch of tokio tasks, a limited number at a time, and cancels them on request.

use std::panic::resume_unwind;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Semaphore;
use tokio::task::JoinSet;
use tokio::{runtime, time};

use super::Error;

const STOP_CHECK_INTERVAL: Duration = Duration::from_millis(100);
/// A name lookup or a credential helper cannot be cancelled, and is left behind after this long.
const SHUTDOWN_GRACE: Duration = Duration::from_secs(1);

pub struct Tasks<'a> {
    /// How many run at once.
    pub limit: usize,
    /// Fails once the work must stop, as at a deadline or on an interrupt.
    pub check_stop: Box<dyn Fn() -> Result<(), Error> + 'a>,
}

impl Tasks<'_> {
    /// Starts the tasks in order, and returns their results in order.
    ///
    /// After a stop, each unfinished task has the reason for it as its result. Aborting a task does
    /// not end a blocking call that it awaits, so `cancel_io` is called to make those fail.
    pub(super) fn run<T, F>(&self, tasks: Vec<F>, cancel_io: &dyn Fn()) -> Vec<Result<T, Error>>
    where
        T: Send + 'static,
        F: Future<Output = Result<T, Error>> + Send + 'static,
    {
        let mut results: Vec<_> = tasks.iter().map(|_| None).collect();
        let ended = match runtime::Builder::new_current_thread().enable_time().build() {
            Ok(runtime) => {
                let ended = runtime.block_on(self.join(tasks, &mut results));
                if ended.is_err() {
                    cancel_io();
                }
                runtime.shutdown_timeout(SHUTDOWN_GRACE);
                ended
            }
            Err(error) => Err(Error::Setup(error.to_string())),
        };
        results
            .into_iter()
            .filter_map(|result| result.or_else(|| ended.clone().err().map(Err)))
            .collect()
    }

    /// Returning early drops the `JoinSet`, which aborts the tasks that are left in it.
    async fn join<F>(&self, tasks: Vec<F>, results: &mut [Option<F::Output>]) -> Result<(), Error>
    where
        F: Future<Output: Send> + Send + 'static,
    {
        let permits = Arc::new(Semaphore::new(self.limit.min(tasks.len()).max(1)));
        let mut running = JoinSet::new();
        for (index, task) in tasks.into_iter().enumerate() {
            let permits = Arc::clone(&permits);
            running.spawn(async move {
                let _permit = permits.acquire().await;
                (index, task.await)
            });
        }
        while !running.is_empty() {
            (self.check_stop)()?;
            if let Ok(Some(joined)) = time::timeout(STOP_CHECK_INTERVAL, running.join_next()).await
            {
                let (index, result) = joined.unwrap_or_else(|it| resume_unwind(it.into_panic()));
                results[index] = Some(result);
            }
        }
        Ok(())
    }
}
