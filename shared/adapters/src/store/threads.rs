//! What is remembered of conversations: turns, checkpoints and settings.

use jiff::Timestamp;
use usher_core::common::ids::{PersonId, RequestId};
use usher_core::common::limits::MAX_TURNS;
use usher_core::request::Place;
use usher_core::request::thread::{Checkpoint, Context, Conversation, Setting, SettingScope, Settings, Turn};

use super::item::{BODY, Item, Key, json, text};
use usher_core::request::thread::Position;

use super::offers::{offers_key, offers_of};
use super::runs::owner_key;
use super::schema::SORT;
use super::write::{Clause, ItemUpdate};
use super::{Batch, Store, StoreError};

fn sort_key(Position(time, count): Position) -> String {
    format!("{time:018}.{count:010}")
}

fn position_of(item: &Item) -> Option<Position> {
    let mut parts = item.text(SORT)?.split(['.', '#']);
    Some(Position(parts.next()?.parse().ok()?, parts.next()?.parse().ok()?))
}

fn checkpoint_key(conversation: &Conversation, person: &PersonId) -> Key {
    Key::of("checkpoint", &conversation.key).sorted(person.as_str())
}

fn settings_keys(place: &Place, person: &PersonId) -> (Vec<SettingScope>, Vec<Key>) {
    let keyed = |scope: SettingScope| Some((scope, Key::of("settings", scope.key(place, person)?)));
    SettingScope::NARROWEST_FIRST.into_iter().filter_map(keyed).unzip()
}

fn settings_of(item: Option<&Item>) -> Settings {
    let value = |setting: Setting| item?.text(&setting.to_string());
    Settings {
        agent: value(Setting::Agent).map(usher_core::common::ids::AgentName::new),
        intake: value(Setting::Intake).and_then(|mode| mode.parse().ok()),
    }
}

impl Store {
    /// The conversation as it stood when a message was said, and that message's position in it.
    /// It reads the same few items however long the thread is.
    pub async fn context(
        &self,
        request: &RequestId,
        place: &Place,
        person: &PersonId,
        said_at: Option<Timestamp>,
    ) -> Result<(Context, Option<Position>), StoreError> {
        let (_, mut keys) = settings_keys(place, person);
        let merged = |items: &[Option<Item>]| {
            items.iter().map(|item| settings_of(item.as_ref())).reduce(Settings::or).unwrap_or_default()
        };
        let Some(conversation) = Conversation::of(place, person) else {
            return Ok((
                Context { settings: merged(&self.get_all(&keys).await?), ..Context::default() },
                None,
            ));
        };
        keys.extend([
            checkpoint_key(&conversation, person),
            owner_key(&conversation),
            offers_key(&conversation, person),
        ]);
        let said = said_at.map(Position::at);
        let (mut newest_first, mut items) =
            tokio::try_join!(self.turns(&conversation, said, MAX_TURNS), self.get_all(&keys))?;
        // An earlier try at this request may have stored its turn already.
        newest_first.retain(|item| item.text(SORT).is_none_or(|key| !key.ends_with(request.as_str())));
        let offers = offers_of(items.pop().flatten())?;
        let (owner, checkpoint) = (items.pop().flatten(), items.pop().flatten());
        let context = Context {
            turns: newest_first
                .iter()
                .rev()
                .filter_map(|item| item.json(BODY).transpose())
                .collect::<Result<_, _>>()?,
            checkpoint: checkpoint.map(|item| item.json(BODY)).transpose()?.flatten().unwrap_or_default(),
            owner: self.live_owner(owner)?,
            settings: merged(&items),
            offers: offers.unexpired(self.clock.now()).cloned().collect(),
        };
        Ok((context, Some(said.unwrap_or_else(|| self.after_all(&newest_first)))))
    }

    async fn turns(
        &self,
        conversation: &Conversation,
        before: Option<Position>,
        limit: usize,
    ) -> Result<Vec<Item>, StoreError> {
        let query = self
            .client
            .query()
            .table_name(&self.tables.state)
            .consistent_read(true)
            .scan_index_forward(false)
            .limit(limit as i32);
        let query = query
            .key_condition_expression("pk = :pk AND sk < :before")
            .expression_attribute_values(":pk", text(Key::of("turns", &conversation.key).partition))
            .expression_attribute_values(":before", text(before.map_or("~".to_owned(), sort_key)));
        let items = query.send().await.map_err(StoreError::of)?.items.unwrap_or_default();
        Ok(items.into_iter().map(Item).filter(|item| item.is_live(self.clock.now())).collect())
    }

    fn after_all(&self, newest_first: &[Item]) -> Position {
        newest_first
            .first()
            .and_then(position_of)
            .map_or_else(|| Position::at(self.clock.now()), Position::next)
    }

    /// Where a turn goes to be the conversation's newest.
    pub async fn end_of(&self, conversation: &Conversation) -> Result<Position, StoreError> {
        Ok(self.after_all(&self.turns(conversation, None, 1).await?))
    }

    /// Each scope that means something here, narrowest first.
    pub async fn settings(
        &self,
        place: &Place,
        person: &PersonId,
    ) -> Result<Vec<(SettingScope, Settings)>, StoreError> {
        let (scopes, keys) = settings_keys(place, person);
        Ok(scopes
            .into_iter()
            .zip(self.get_all(&keys).await?.iter().map(|item| settings_of(item.as_ref())))
            .collect())
    }
}

impl Batch {
    pub(super) fn setting(&mut self, scope_key: &str, setting: Setting, value: Option<&str>) {
        let (update, name) =
            (ItemUpdate::of(Key::of("settings", scope_key), Clause::default()), setting.to_string());
        let update = match value {
            Some(value) => update.set(&name, text(value)),
            None => update.remove(&name),
        };
        self.change(update, None);
    }

    pub fn turn(
        &mut self,
        conversation: &Conversation,
        position: Position,
        request: &RequestId,
        turn: &Turn,
    ) {
        let key = Key::of("turns", &conversation.key).sorted(format!("{}#{request}", sort_key(position)));
        self.put(Item::new(key, self.store.after(conversation.memory)).with(BODY, json(turn)));
    }

    pub fn checkpoint(&mut self, conversation: &Conversation, person: &PersonId, checkpoint: &Checkpoint) {
        self.put(
            Item::new(checkpoint_key(conversation, person), self.store.after(conversation.memory))
                .with(BODY, json(checkpoint)),
        );
    }
}
