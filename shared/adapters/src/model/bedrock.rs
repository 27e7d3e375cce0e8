//! Amazon Bedrock's Converse API, signed with the AWS role or under a Bedrock API key.

use async_trait::async_trait;
use reqwest::RequestBuilder;
use secrecy::{ExposeSecret, SecretString};
use serde_json::{Value, json};
use usher_core::model::{Completion, Exchange, Format, Tool, ToolCall, Trouble};

use super::concession::{Asking, Complaints, Concession};
use super::remote::{NO_ANSWER, Wire, string};
use super::schema::{with_object_root, without_bounds};
use crate::services::{AwsError, Http, Services};

pub struct Bedrock;

#[async_trait]
impl Wire for Bedrock {
    const COMPLAINTS: &[Complaints] = &[&[("cach", Concession::NoCachePoints)], super::blocks::COMPLAINTS];

    fn body(&self, asking: &Asking) -> Value {
        let prompt = asking.prompt;
        let content = |text: &str, ends_prefix: bool| {
            let point = (ends_prefix && !asking.concedes(Concession::NoCachePoints))
                .then(|| json!({"cachePoint": {"type": "default"}}));
            [json!({"text": text})].into_iter().chain(point).collect::<Vec<_>>()
        };
        let last_example = (prompt.examples.len() * 2).checked_sub(1);
        let opening = asking.opening().enumerate().map(
            |(at, (role, said))| json!({"role": role, "content": content(said, Some(at) == last_example)}),
        );
        let mut body = json!({
            "system": content(&prompt.system, true),
            "messages": opening.chain(prompt.exchanges.iter().flat_map(|exchange| turns(exchange, asking))).collect::<Vec<_>>(),
            "inferenceConfig": {"maxTokens": prompt.max_output},
        });
        if let Some(effort) = asking.effort().filter(|_| asking.config.name.contains("claude")) {
            body["outputConfig"]["effort"] = effort.into();
        }
        match &prompt.format {
            Format::Words => {}
            Format::Schema { .. } if asking.concedes(Concession::NoSchema) => {}
            Format::Schema { name, schema } => {
                let structure = json!({"jsonSchema": {"name": name, "schema": without_bounds(&with_object_root(schema)).to_string()}});
                body["outputConfig"]["textFormat"] = json!({"type": "json_schema", "structure": structure});
            }
            Format::Tools { tools, .. } => {
                let spec = |tool: &Tool| json!({"toolSpec": {"name": tool.name, "description": tool.description, "inputSchema": {"json": tool.schema}}});
                body["toolConfig"] = json!({"tools": tools.iter().map(spec).collect::<Vec<_>>()});
                if asking.is_forced() {
                    body["toolConfig"]["toolChoice"] = json!({"any": {}});
                }
            }
        }
        body
    }

    async fn request(
        &self,
        asking: &Asking<'_>,
        services: &Services,
        key: Option<&SecretString>,
        body: Value,
    ) -> Result<RequestBuilder, Trouble> {
        let (Services { aws, http, .. }, config) = (services, asking.config);
        let request = async {
            let base = match &config.base_url {
                Some(base) => base.clone(),
                None => aws.endpoint("bedrock-runtime", aws.region().await?).await?,
            };
            let url = Http::under(&base, ["model", &config.name, "converse"]);
            match key {
                Some(key) => Ok(http.post(url).bearer_auth(key.expose_secret()).json(&body)),
                None => {
                    aws.signed(
                        http,
                        reqwest::Method::POST,
                        "bedrock",
                        aws.region().await?,
                        url,
                        body.to_string().into(),
                    )
                    .await
                }
            }
        };
        request.await.map_err(|error: AwsError| {
            tracing::warn!(%error, "Bedrock could not be asked");
            Trouble::Unauthorized
        })
    }

    fn answer(&self, _: &Asking, body: &Value) -> Option<Completion> {
        let blocks = body.pointer("/output/message/content")?.as_array()?;
        let call = |used: &Value| ToolCall {
            id: string(&used["toolUseId"]),
            name: string(&used["name"]),
            arguments: used["input"].to_string(),
        };
        let calls = blocks.iter().filter_map(|block| block.get("toolUse")).map(call).collect();
        let counts = ["inputTokens", "cacheWriteInputTokens", "cacheReadInputTokens", "outputTokens"];
        Some(super::blocks::answer(
            blocks,
            calls,
            &body["stopReason"],
            counts.map(|name| &body["usage"][name]),
        ))
    }
}

/// A result's `status` is left out, because only some of Bedrock's models take it.
fn turns(Exchange { answer, feedback, .. }: &Exchange, asking: &Asking) -> [Value; 2] {
    let mut said = super::blocks::said(answer, asking);
    said.extend(
        (answer.calls.is_empty() && answer.text.trim().is_empty()).then(|| json!({"text": NO_ANSWER})),
    );
    let result =
        |call: &ToolCall| json!({"toolResult": {"toolUseId": call.id, "content": [{"text": feedback}]}});
    let results: Vec<_> = if answer.calls.is_empty() {
        vec![json!({"text": feedback})]
    } else {
        answer.calls.iter().map(result).collect()
    };
    [json!({"role": "assistant", "content": said}), json!({"role": "user", "content": results})]
}
