//! Stand-ins for the outside, each as strict as what it stands for.

pub mod aws;
pub mod backend;
pub mod discord;
pub mod lambda;
pub mod model;
pub mod queue;
pub mod slack;
pub mod store;
pub mod teams;
pub mod tls;

use std::sync::{Arc, Mutex};

use axum::Router;
use axum::serve::ListenerExt;

/// What a real service would have refused, or what no test expected. Any entry fails the test.
#[derive(Clone, Default)]
pub struct Breaches(Arc<Mutex<Vec<String>>>);

impl Breaches {
    pub fn note(&self, breach: impl ToString) {
        self.0.lock().unwrap().push(breach.to_string());
    }

    pub fn take(&self) -> Vec<String> {
        std::mem::take(&mut self.0.lock().unwrap())
    }
}

/// Serves on a free loopback port until the runtime ends. The router is told its own address.
pub async fn serve(router: impl FnOnce(&str) -> Router) -> String {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let (listener, router) = (listener.tap_io(|stream| stream.set_nodelay(true).unwrap()), router(&url));
    tokio::spawn(async {
        axum::serve(listener, router.layer(axum::extract::DefaultBodyLimit::disable())).await
    });
    url
}
