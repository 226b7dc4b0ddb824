//! Searches for ECN and DCQCN settings that beat a fabric's present ones.
//!
//! [`search`] draws [`Candidate`]s from a [`Space`] and has a [`Bench`] measure them. What it asks for depends
//! only on its [`Plan`] and on the answers so far, so a search resumes by being given the same answers again.

mod candidate;
mod forecast;
mod measurement;
mod objective;
mod optimiser;
mod regression;
mod round;
mod search;
mod site;
mod space;

pub use self::candidate::Candidate;
pub use self::measurement::{Figure, Measurement};
pub use self::objective::{Limit, Objective, Score};
pub use self::optimiser::Method;
pub use self::round::{Bench, Run, Trial};
pub use self::search::{Conclusion, Plan, Verdict, search};
pub use self::site::Site;
pub use self::space::Space;
