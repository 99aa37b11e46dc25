//! A run's file changes: how they land, meet other people's, and are taken back.

mod commands;
mod crashes;
mod drafts;
mod guests;
mod other_writers;
mod random;
mod scene;
mod sensitive;
mod small_files;
mod stopped;
mod undo;
