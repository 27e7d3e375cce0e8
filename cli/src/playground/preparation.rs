//! What the page says while the demo gets a model ready.

use serde::Serialize;

use super::Playground;

#[derive(Clone, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Preparation {
    /// These steps wait until someone allows them.
    Asking(Vec<String>),
    Working(String),
    Failed(String),
}

impl Playground {
    /// `None` once the model is ready.
    pub fn show_preparation(&self, preparation: Option<Preparation>) {
        self.last_check.send_modify(|check| {
            check.revision += 1;
            check.preparation = preparation;
        });
    }

    pub async fn until_download_is_allowed(&self) {
        self.download_allowed.notified().await;
    }
}
