//! What can be read off a JavaScript or TypeScript script without running any of it.

mod check;
mod package_file;
mod siblings;
mod specifier;
mod survey;

pub use check::check;
pub use package_file::PackageFile;
pub use siblings::{Found, find_siblings, named_packages};
pub use survey::{GUEST_VERSION, Survey, ask_the_guest};
