//! A chat with the local door, in the browser.
