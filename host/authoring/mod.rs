//! What helps a person write a program: projects, saved cases, and a look at the machine.

pub mod adopt;
pub mod case;
pub mod case_of_task;
pub mod doctor;
pub mod invoking;
pub mod projects;
pub mod trial;
