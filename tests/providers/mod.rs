//! Each provider's protocol, against servers that refuse what the provider refuses.

mod conversations;
mod endings;
mod mocks;
mod settings;
