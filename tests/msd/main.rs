//! The one test binary. Every test drives the built program against real git repositories.
#![cfg(unix)]

mod lab;

mod action;
mod agents;
mod blame;
mod cleaning_up;
mod creating;
mod docs;
mod enforcement;
mod exactness;
mod faults;
mod fresh;
mod gate;
mod guard;
mod hints;
mod hooks;
mod install;
mod judge;
mod landing;
mod layers;
mod lessons;
mod limits;
mod lint;
mod log;
mod model;
mod nothing_lost;
mod policy;
mod records;
mod returning;
mod reverting;
mod rivals;
mod rules;
mod safety;
mod scope;
mod shell;
mod shelving;
mod starting;
mod status;
mod stored;
mod syncing;
mod team;
mod triage;
mod unlocked;
mod writing;
