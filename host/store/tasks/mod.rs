//! Task folders. There is no daemon: whoever holds a task's lock is executing it.

mod filter;
mod folder;
pub mod meta;
mod new_task;
mod summary;
mod task;

pub use filter::TaskFilter;
pub use folder::Tasks;
pub use new_task::NewTask;
pub use summary::{TaskState, TaskSummary};
pub use task::{JOURNAL_FILE, Task};
