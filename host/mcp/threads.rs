//! A thread for each call, since a run blocks on files and computes.
//!
//! With more busy threads than cores, a quick call would still wait its turn several times over. So
//! when a call arrives, those that have already taken long get a lower priority. A run that is alone
//! keeps its own. A priority cannot be raised again, so such a thread is not used for another call.

use crate::cli::lock::lock;
use rustix::process::Pid;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, OnceLock, mpsc};
use std::time::{Duration, Instant};
use subharness::Subprocess;
use tokio::runtime::Handle;
use tokio::sync::oneshot;

const LONG: Duration = Duration::from_millis(50);
/// Such a thread gets a tenth of the share of an ordinary one.
const NICENESS: i32 = 10;
const MOST_IDLE: usize = 8;
/// As much as a main thread has.
const STACK: usize = 8 << 20;

type Work = Box<dyn FnOnce() + Send>;

#[derive(Clone)]
pub struct Threads {
    lists: Arc<Mutex<Lists>>,
    subprocess: Subprocess,
}

#[derive(Default)]
struct Lists {
    idle: Vec<Thread>,
    /// Those that still have their priority, and since when each has been busy.
    busy: Vec<(Thread, Instant)>,
}

/// It ends once this is dropped and its work is done.
struct Thread {
    work: mpsc::Sender<Work>,
    /// The kernel's, where each thread has a priority of its own.
    id: Arc<OnceLock<Pid>>,
}

impl Threads {
    pub fn new(subprocess: Subprocess) -> Self {
        Self { lists: Arc::default(), subprocess }
    }

    /// The answer's sender is dropped if the work panics, or no thread can be started.
    pub fn run<T: Send + 'static>(
        &self,
        work: impl Future<Output = T> + Send + 'static,
    ) -> oneshot::Receiver<T> {
        let (sender, answer) = oneshot::channel();
        self.subprocess.lower_priority(LONG, NICENESS);
        let mut lists = lock(&self.lists);
        for (thread, _) in lists.busy.extract_if(.., |(_, since)| since.elapsed() > LONG) {
            if let Some(id) = thread.id.get() {
                let _ = rustix::process::setpriority_process(Some(*id), NICENESS);
            }
        }

        let Some(thread) = lists.idle.pop().or_else(Thread::start) else { return answer };
        let threads = self.clone();
        let id = thread.id.clone();
        let runtime = Handle::current();
        let work = Box::pin(work);
        let _ = thread.work.send(Box::new(move || {
            let done = catch_unwind(AssertUnwindSafe(|| runtime.block_on(work)));
            threads.release(&id);
            if let Ok(done) = done {
                let _ = sender.send(done);
            }
        }));
        lists.busy.push((thread, Instant::now()));
        answer
    }

    fn release(&self, id: &Arc<OnceLock<Pid>>) {
        let mut lists = lock(&self.lists);
        let place = lists.busy.iter().position(|(thread, _)| Arc::ptr_eq(&thread.id, id));
        let Some(place) = place else { return };
        let (thread, _) = lists.busy.remove(place);
        if lists.idle.len() < MOST_IDLE {
            lists.idle.push(thread);
        }
    }
}

impl Thread {
    fn start() -> Option<Self> {
        let (work, waiting) = mpsc::channel::<Work>();
        let id = Arc::new(OnceLock::new());
        let own_id = id.clone();
        let started = std::thread::Builder::new().stack_size(STACK).spawn(move || {
            if let Some(id) = thread_id() {
                own_id.get_or_init(|| id);
            }
            for work in waiting {
                work();
            }
        });
        started.ok().map(|_| Self { work, id })
    }
}

#[cfg(target_os = "linux")]
fn thread_id() -> Option<Pid> {
    Some(rustix::thread::gettid())
}

#[cfg(not(target_os = "linux"))]
fn thread_id() -> Option<Pid> {
    None
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    fn own_priority() -> i32 {
        rustix::process::getpriority_process(thread_id()).unwrap()
    }

    #[tokio::test]
    async fn a_long_call_gives_way_to_a_new_one_and_its_thread_is_not_used_again() {
        let threads = Threads::new(Subprocess::default());
        let (began, has_begun) = oneshot::channel();
        let (go, may_go) = oneshot::channel::<()>();
        let long = threads.run(async {
            began.send(()).unwrap();
            may_go.await.unwrap();
            own_priority()
        });
        has_begun.await.unwrap();
        tokio::time::sleep(LONG).await;

        assert_eq!(threads.run(async { own_priority() }).await, Ok(own_priority()));
        go.send(()).unwrap();

        assert!(long.await.unwrap() >= NICENESS);
        assert_eq!(threads.run(async { own_priority() }).await, Ok(own_priority()));
        assert!(threads.run(async { panic!("on purpose") }).await.is_err());
    }
}
