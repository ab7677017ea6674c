//! Requests about a pipeline's webhook.

use std::sync::Arc;

use perdure_expr::Value;
use perdure_graph::webhook::{self, Command as Hook, Content};
use perdure_graph::{Command, Limits, Refusal};
use perdure_journal::{Answer, Text};
use perdure_machine::Reply;

use super::{Plain, Request, text};
use crate::{BoxFuture, Delivered, DeliveryOutcome, Engine, Error, Result, runtime, signature};

/// # Serving webhooks
impl Engine {
    /// Hands a request's raw body to the webhook that has this token. It is for a host with an HTTP server of its own.
    ///
    /// A token that no webhook has is [`NotFound`](crate::ErrorKind::NotFound). All else is an outcome.
    ///
    /// ```
    /// use perdure::DeliveryOutcome;
    ///
    /// # #[tokio::main]
    /// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// # let folder = tempfile::tempdir()?;
    /// # let engine = perdure::Engine::builder().open(folder.path().join("perdure.db")).await?;
    /// engine.deploy("{pipeline: ci, steps: [{id: pushed, kind: trigger, webhook: true}]}").await?;
    /// engine.set_webhook_secret("ci", "key").await?;
    /// let token = engine.webhook("ci").await?.token;
    ///
    /// let signature = "sha256=a777724d943eb48dc69bca8a4a6d57a04db3f9ec7e1de4e581e860265bdf3032";
    /// let deliver = || engine.deliver(&token, "{}").signature(signature).id("d-1");
    /// assert_eq!(deliver().await?.outcome, DeliveryOutcome::Accepted);
    /// assert_eq!(deliver().await?.outcome, DeliveryOutcome::Duplicate);
    /// # Ok(())
    /// # }
    /// ```
    pub fn deliver(&self, token: impl AsRef<str>, body: impl Into<Vec<u8>>) -> Request<Deliver> {
        self.request(
            "deliver",
            Deliver { token: text(token), body: body.into(), signature: Text::default(), id: None },
        )
    }

    /// Starts a run of the latest version with the payload of an accepted delivery: by default the last.
    pub fn replay_delivery(&self, definition: impl AsRef<str>) -> Request<Replay> {
        self.request("replay", Replay { definition: text(definition), number: None })
    }

    /// Gives a pipeline's [webhook](Self::webhook) a new token. The old one is unknown from then on.
    pub fn rotate_webhook(&self, definition: impl AsRef<str>) -> Request<Plain> {
        self.plain("rotate", command(Hook::Rotate(text(definition))))
    }

    /// Has signatures checked under this secret instead of the token. It outlasts rotations, and cannot be read back.
    pub fn set_webhook_secret(
        &self,
        definition: impl AsRef<str>,
        secret: impl AsRef<[u8]>,
    ) -> Request<Plain> {
        let checked = match secret.as_ref() {
            // HMAC fills a key out with zeros, so these are all the empty one.
            key if key.iter().all(|byte| *byte == 0) => {
                Err(Refusal::invalid("the secret is empty, so anyone could sign".into()))
            }
            key => Ok(command(Hook::SetSecret(text(definition), Some(signature::secret(key))))),
        };
        self.request("secret", Plain(checked))
    }

    /// Makes the token the secret again.
    pub fn clear_webhook_secret(&self, definition: impl AsRef<str>) -> Request<Plain> {
        self.plain("secret", command(Hook::SetSecret(text(definition), None)))
    }
}

/// See [`Engine::deliver`].
pub struct Deliver {
    token: Text,
    body: Vec<u8>,
    signature: Text,
    id: Option<Text>,
}

impl Request<Deliver> {
    /// The header `X-Hub-Signature-256`: `sha256=` and the body's HMAC-SHA256 in hexadecimal. Without it no run starts.
    pub fn signature(mut self, signature: impl AsRef<str>) -> Self {
        self.kind.signature = text(signature);
        self
    }

    /// The sender's id for it. Without one, the value at the trigger's `dedupeKey` is, if there is any.
    pub fn id(mut self, id: impl AsRef<str>) -> Self {
        self.kind.id = Some(text(id));
        self
    }
}

impl IntoFuture for Request<Deliver> {
    type Output = Result<Delivered>;
    type IntoFuture = BoxFuture<Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        let Deliver { token, body, signature, id } = self.kind;
        let engine = self.envelope.engine.clone();
        Box::pin(async move {
            let (file, limits, wanted) = (Arc::clone(engine.file()), *engine.inner_limits(), token.clone());
            let credentials = engine.read(move |reading| reading.credentials(&wanted)).await?;
            let credentials = credentials.ok_or_else(|| Error::refused(webhook::unknown_token()))?;
            let checking = runtime::unblocked(move || {
                let secret = match &credentials.secret {
                    Some(sealed) => webhook::unseal(&file.secret()?, sealed),
                    None => signature::secret(token.as_bytes()),
                };
                Ok(match signature::is_of(&body, &secret, &signature) {
                    true => Content::Signed { id, payload: payload(&body, &limits) },
                    false => Content::BadSignature,
                })
            });
            let deliver = Hook::Deliver { credentials, content: checking.await? };
            self.envelope.send(Ok(command(deliver)), delivered).await
        })
    }
}

/// See [`Engine::replay_delivery`].
pub struct Replay {
    definition: Text,
    number: Option<u64>,
}

impl Request<Replay> {
    /// The [number](crate::Delivery::number) of the delivery.
    pub fn number(mut self, number: u64) -> Self {
        self.kind.number = Some(number);
        self
    }
}

/// A replay that starts no run is an error.
impl IntoFuture for Request<Replay> {
    type Output = Result<Delivered>;
    type IntoFuture = BoxFuture<Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        let (Replay { definition, number }, engine) = (self.kind, self.envelope.engine.clone());
        Box::pin(async move {
            let name = definition.clone();
            let (delivery, instance) =
                engine.read(move |reading| reading.accepted_delivery(&name, number)).await?;
            self.envelope.send(Ok(command(Hook::Replay { definition, delivery, instance })), delivered).await
        })
    }
}

fn command(command: Hook) -> Command {
    Command::Webhook(Box::new(command))
}

fn delivered(reply: Reply) -> Option<Delivered> {
    let Answer::Delivered { number, delivery, why } = reply.answer else { return None };
    let message = (!why.is_empty()).then(|| why.to_string());
    Some(Delivered {
        outcome: DeliveryOutcome::of(delivery.outcome),
        number,
        instance: delivery.instance,
        message,
    })
}

/// An empty body is an empty object. The words of a failure go where nothing is erased, so they quote nothing.
fn payload(body: &[u8], limits: &Limits) -> Result<Value, Refusal> {
    let Limits { variables_bytes, nesting, .. } = *limits;
    let too_large = || {
        Refusal::limit(format!("the payload is past the limit of {variables_bytes} bytes (variables_bytes)"))
    };
    let no_json = |found: &str| Refusal::invalid(format!("expected JSON as the body, found {found}"));
    if body.len() > variables_bytes {
        return Err(too_large());
    }
    let text = crate::text::decode(body).map_err(|_| no_json("bytes that are no UTF-8"))?;
    let json = if text.trim_ascii().is_empty() { "{}" } else { &text };
    let payload = Value::from_json(json, nesting).map_err(|error| {
        if error.is_limit() {
            return Refusal::limit(format!("the payload is nested past the limit of {nesting} (nesting)"));
        }
        match serde_json::from_str::<serde::de::IgnoredAny>(json) {
            _ if json.starts_with("payload=") => no_json("a form; have the sender use application/json"),
            Err(fault) => no_json(&format!("a fault at line {}, column {}", fault.line(), fault.column())),
            Ok(_) => no_json("a number or an escape that stands for no value"),
        }
    })?;
    // A number can be longer when written out than as it came.
    payload.to_stored_json(nesting, variables_bytes).map_err(|_| too_large())?;
    Ok(payload)
}
