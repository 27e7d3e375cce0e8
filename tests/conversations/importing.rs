//! Imported commands at work: the requests that they make, MCP servers, and large catalogues.

mod large;
mod mcp;
mod requests;
mod server;
