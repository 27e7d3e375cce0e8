//! A file that goes with a reply.

use serde::{Deserialize, Serialize};

use super::{Reply, code, spans};

const PLAIN_TEXT: &str = "text/plain";
const UNKNOWN: &str = "application/octet-stream";
/// The media types that a file may claim, with their extensions. Chat platforms go by the extension.
const KINDS: &[(&str, &str)] = &[
    ("application/gzip", "gz"),
    ("application/pdf", "pdf"),
    ("application/x-gzip", "gz"),
    ("application/x-tar", "tar"),
    ("application/zip", "zip"),
    ("image/gif", "gif"),
    ("image/jpeg", "jpg"),
    ("image/png", "png"),
    ("image/webp", "webp"),
    ("video/mp4", "mp4"),
];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
pub struct File {
    pub name: String,
    #[serde(default = "plain_text")]
    pub media_type: String,
    #[serde(flatten)]
    pub content: Content,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
pub enum Content {
    #[serde(rename = "content")]
    Text(String),
    #[serde(rename = "base64", with = "as_base64")]
    #[schemars(with = "String")]
    Bytes(Vec<u8>),
}

fn plain_text() -> String {
    PLAIN_TEXT.into()
}

impl File {
    pub fn text(stem: &str, text: String) -> Self {
        Self { name: format!("{stem}.txt"), media_type: plain_text(), content: Content::Text(text) }
    }

    pub fn csv(stem: &str, text: String) -> Self {
        Self { name: format!("{stem}.csv"), media_type: "text/csv".into(), content: Content::Text(text) }
    }

    /// `content_type` may be a backend's header. A type that is not known here becomes a `.bin`
    /// file, so that a backend cannot have the door post a program or a page.
    pub fn bytes(stem: &str, content_type: &str, bytes: Vec<u8>) -> Self {
        let claimed = content_type.split(';').next().unwrap_or_default().trim();
        let known = KINDS.iter().find(|(media_type, _)| media_type.eq_ignore_ascii_case(claimed));
        let (media_type, extension) = known.copied().unwrap_or((UNKNOWN, "bin"));
        Self {
            name: format!("{stem}.{extension}"),
            media_type: media_type.into(),
            content: Content::Bytes(bytes),
        }
    }

    pub fn as_bytes(&self) -> &[u8] {
        match &self.content {
            Content::Text(text) => text.as_bytes(),
            Content::Bytes(bytes) => bytes,
        }
    }

    /// The value of a `Content-Type` header.
    pub fn content_type(&self) -> String {
        match self.content {
            Content::Text(_) => format!("{}; charset=utf-8", self.media_type),
            Content::Bytes(_) => self.media_type.clone(),
        }
    }
}

impl Reply {
    /// A result that is no text. The sentence stands for it in the log and in prompts.
    pub fn of_file(file: File) -> Self {
        let size = match file.as_bytes().len() {
            bytes @ ..1024 => format!("{bytes} bytes"),
            bytes => format!("{} KiB", bytes.div_ceil(1024)),
        };
        let about = format!(" ({}, {size}).", file.media_type);
        let reply = Self::saying(spans!["The answer is a file: ", code(&file.name), about]);
        Self { file: Some(file), ..reply }
    }
}

mod as_base64 {
    use base64::prelude::{BASE64_STANDARD, Engine};
    use serde::{Deserialize, Deserializer, Serializer, de};

    pub fn serialize<S: Serializer>(bytes: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&BASE64_STANDARD.encode(bytes))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<u8>, D::Error> {
        BASE64_STANDARD.decode(String::deserialize(deserializer)?).map_err(de::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    #[test]
    fn a_file_stored_without_a_media_type_is_text() {
        let stored: File = from_value(json!({"name": "result.txt", "content": "a\nb"})).unwrap();
        assert_eq!(stored, File::text("result", "a\nb".into()));
    }

    #[test]
    fn every_byte_survives_the_store() {
        let file = File::bytes("result", "Image/PNG; x=1", (0..=255).collect());
        assert_eq!((file.name.as_str(), file.media_type.as_str()), ("result.png", "image/png"));
        assert_eq!(from_value::<File>(json!(file)).unwrap(), file);
    }

    #[test]
    fn a_backend_chooses_neither_a_page_nor_a_header() {
        for claimed in ["text/html", "image/svg+xml", "image/png\r\nX-Other: 1", ""] {
            let file = File::bytes("result", claimed, vec![0]);
            assert_eq!((file.name.as_str(), file.content_type().as_str()), ("result.bin", UNKNOWN));
        }
    }
}
