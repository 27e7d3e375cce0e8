//! `usher doctor`, and the other commands that set up a deployed door.

mod backends;
mod checks;
mod deploy;
mod init;
mod secrets;
mod site;
mod teams;
