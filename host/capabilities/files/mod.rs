pub mod changes;
pub mod shadow;
pub mod state;
pub mod tree;

pub mod workspace;
