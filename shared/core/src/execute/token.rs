//! The token: `version.key.offer.expiry.fingerprint.mac`.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use jiff::Timestamp;
use secrecy::{ExposeSecret, SecretString};

use crate::common::digest::{HmacSha256, MacExt, digest, hmac, short_digest};
use crate::common::ids::{Fingerprint, PersonId, RequestId, RunId};
use crate::reply::clicks::ClickRejection;
use crate::request::{Click, Terms, Token, Verb};

const VERSION: &str = "1";
const MIN_KEY_CHARS: usize = 32;
const MAC_BYTES: usize = 24;

#[derive(Debug, thiserror::Error)]
#[error("each click key needs at least {MIN_KEY_CHARS} characters, and key {0} has fewer")]
pub struct KeyError(usize);

/// The first key signs and all of them verify, so a rotation breaks no open offer.
pub struct ClickKeys(Vec<SecretString>);

/// A click that the door itself offered, and that came in time.
#[derive(Debug)]
pub struct Opened {
    offer: RequestId,
    verb: Verb,
    line: String,
    /// Of the definitions, and then of whatever else the offer said that could change.
    fingerprint: Fingerprint,
    expires: Timestamp,
}

impl Opened {
    pub fn offer(&self) -> &RequestId {
        &self.offer
    }

    pub fn verb(&self) -> Verb {
        self.verb
    }

    pub fn line(&self) -> &str {
        &self.line
    }

    pub(super) fn expires(&self) -> Timestamp {
        self.expires
    }

    /// What its fingerprint holds after that of these definitions. Nothing if it is for others.
    pub(super) fn conditions_after(&self, definitions: &str) -> Option<&str> {
        self.fingerprint.as_str().strip_prefix(definitions)
    }
}

impl ClickKeys {
    pub const SECRET: &str = "USHER_CLICK_KEYS";

    pub fn parse(list: &SecretString) -> Result<Self, KeyError> {
        let keys: Vec<_> =
            list.expose_secret().trim().trim_end_matches(',').split(',').map(str::trim).collect();
        match keys.iter().position(|key| key.chars().count() < MIN_KEY_CHARS) {
            Some(short) => Err(KeyError(short + 1)),
            None => Ok(Self(keys.into_iter().map(SecretString::from).collect())),
        }
    }

    pub fn mint(
        &self,
        offer: &RequestId,
        expires: Timestamp,
        fingerprint: &Fingerprint,
        verb: Verb,
        terms: &Terms,
    ) -> Token {
        let key = &self.0[0];
        let claims = format!("{VERSION}.{}.{offer}.{:x}.{fingerprint}", key_id(key), expires.as_second());
        let tag = mac(key, &claims, verb, terms).finalize().into_bytes();
        Token(format!("{claims}.{}", URL_SAFE_NO_PAD.encode(&tag[..MAC_BYTES])))
    }

    /// A run's token under each key, the signing key's first.
    pub(super) fn run_tokens(&self, run: RunId) -> impl Iterator<Item = String> {
        self.0.iter().map(move |key| {
            let mac = hmac(key.expose_secret().as_bytes(), &[&digest(&["run token", run.as_str()])]);
            hex::encode(mac.finalize().into_bytes())
        })
    }

    /// Expiry is judged as of the click's arrival, however long it then waited in a queue.
    pub fn open(&self, click: &Click, arrived: Timestamp) -> Result<Opened, ClickRejection> {
        let (claims, tag) = click.token.0.rsplit_once('.').ok_or(ClickRejection::Forged)?;
        let tag = URL_SAFE_NO_PAD
            .decode(tag)
            .ok()
            .filter(|tag| tag.len() == MAC_BYTES)
            .ok_or(ClickRejection::Forged)?;
        let [VERSION, id, offer, expires, fingerprint] = claims.split('.').collect::<Vec<_>>()[..] else {
            return Err(ClickRejection::Forged);
        };
        let signed = |key: &SecretString| {
            mac(key, claims, click.verb, &click.terms).verify_truncated_left(&tag).is_ok()
        };
        if !self.0.iter().filter(|key| key_id(key) == id).any(signed) {
            return Err(ClickRejection::Forged);
        }
        let expires =
            i64::from_str_radix(expires, 16).ok().and_then(|second| Timestamp::from_second(second).ok());
        let expires = expires.ok_or(ClickRejection::Forged)?;
        if expires.as_second() < arrived.as_second() {
            return Err(ClickRejection::Expired);
        }
        let (verb, line) = (click.verb, click.terms.line.clone());
        Ok(Opened {
            offer: RequestId::new(offer),
            verb,
            line,
            fingerprint: Fingerprint::new(fingerprint),
            expires,
        })
    }
}

fn key_id(key: &SecretString) -> String {
    short_digest(&["click key", key.expose_secret()], 4)
}

fn mac(
    key: &SecretString,
    claims: &str,
    verb: Verb,
    Terms { line, requester, place, approvers }: &Terms,
) -> HmacSha256 {
    let fields = [
        claims,
        if verb == Verb::Run { "run" } else { "cancel" },
        line,
        requester.as_str(),
        &place.surface.to_string(),
        place.workspace.as_str(),
        place.channel.as_str(),
        &place.thread.as_ref().map_or(String::new(), |thread| format!("#{thread}")),
        &place.private.to_string(),
    ];
    let fields: Vec<_> = fields.into_iter().chain(approvers.iter().map(PersonId::as_str)).collect();
    hmac(key.expose_secret().as_bytes(), &[&digest(&fields)])
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use proptest::prelude::*;

    use super::*;
    use crate::common::ids::{ChannelId, ThreadId, WorkspaceId};
    use crate::fixtures::{seeded, slack_thread};
    use crate::request::{BUTTONS, Surface};

    const OLD: &str = "an-old-key-of-thirty-two-characters";
    const NEW: &str = "a-fresh-key-of-thirty-two-characters";
    const NOW: Timestamp = Timestamp::constant(1_800_000_000, 0);

    fn keys(list: &str) -> ClickKeys {
        ClickKeys::parse(&list.into()).unwrap()
    }

    fn click_until(keys: &ClickKeys, line: &str, expires: Timestamp) -> Click {
        let terms = Terms {
            line: line.into(),
            requester: PersonId::new("slack:U1"),
            place: slack_thread(),
            approvers: Vec::new(),
        };
        let token = keys.mint(
            &RequestId::derive(&[line]),
            expires,
            &Fingerprint::new("0123456789abcdef012345"),
            Verb::Run,
            &terms,
        );
        Click { token, verb: Verb::Run, terms }
    }

    #[test]
    fn a_rotated_key_verifies_until_it_is_dropped() {
        let click = click_until(&keys(OLD), "cache purge a", NOW);
        assert!(keys(&format!("{NEW}, {OLD}")).open(&click, NOW).is_ok());
        assert_eq!(keys(NEW).open(&click, NOW).unwrap_err(), ClickRejection::Forged);
    }

    #[test]
    fn a_late_click_has_expired() {
        let click = click_until(&keys(OLD), "cache purge a", NOW);
        assert_eq!(
            keys(OLD).open(&click, NOW + Duration::from_secs(1)).unwrap_err(),
            ClickRejection::Expired
        );
    }

    #[test]
    fn a_short_or_absent_key_is_refused() {
        assert!(ClickKeys::parse(&format!("{OLD},short").into()).is_err());
        assert!(ClickKeys::parse(&"".into()).is_err());
    }

    proptest! {
        #![proptest_config(seeded(512))]

        #[test]
        fn every_token_fits_any_button(line in ".{0,400}") {
            prop_assert!(click_until(&keys(OLD), &line, Timestamp::MAX).token.0.len() <= BUTTONS.token_chars);
        }

        #[test]
        fn no_altered_click_opens(line in ".{1,40}", part in 0..12, at in 0..70usize, other in "[ -~]{1,3}") {
            let good = click_until(&keys(OLD), &line, NOW);
            let mut bad = good.clone();
            let place = &mut bad.terms.place;
            match part {
                0 => bad.token.0.replace_range(at..=at, &other),
                1 => bad.token.0.truncate(at + 12),
                2 => bad.token.0.push_str(&other),
                3 => bad.verb = Verb::Cancel,
                4 => bad.terms.line.push_str(&other),
                5 => bad.terms.requester = PersonId::new(other),
                6 => place.channel = ChannelId::new(other),
                7 => place.workspace = WorkspaceId::new(other),
                8 => place.thread = (at % 2 == 0).then(|| ThreadId::new(other)),
                9 => place.private = true,
                10 => bad.terms.approvers.push(PersonId::new(other)),
                _ => place.surface = Surface::Discord,
            }
            prop_assert!(keys(OLD).open(&good, NOW).is_ok());
            prop_assert_eq!(keys(OLD).open(&bad, NOW).is_ok(), bad == good);
        }
    }
}
