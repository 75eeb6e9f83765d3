//! Fuzzing and differential testing of Direct3D blend state.

pub mod backend;
pub mod case;
pub mod cause;
pub mod desc;
pub mod format;
pub mod generate;
pub mod kernel;
pub mod lower;
pub mod oracle;
pub mod validate;
