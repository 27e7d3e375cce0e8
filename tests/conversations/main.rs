//! Conversations through the whole door. One binary, because each would link the AWS SDK again.

mod agents;
mod audit;
mod backends;
mod clicks;
mod delivery;
mod discord;
mod faults;
mod files;
mod http_api;
mod importing;
mod judgement;
mod lines;
mod links;
mod mcp_server;
mod operations;
mod own_commands;
mod providers;
mod redaction;
mod replay;
mod slack;
mod slack_markup;
mod starters;
mod threads;
mod time;
mod values;
