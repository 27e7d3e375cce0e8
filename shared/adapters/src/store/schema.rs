//! The tables' keys, index and expiry attribute. The deployment's template is held to these.

use aws_sdk_dynamodb::types::{
    AttributeDefinition, BillingMode, GlobalSecondaryIndex, KeySchemaElement, KeyType, Projection,
    ProjectionType, ScalarAttributeType, TimeToLiveSpecification,
};

use super::{Store, StoreError};

pub const PARTITION: &str = "pk";
pub const SORT: &str = "sk";
/// Epoch seconds. DynamoDB deletes lazily, so readers check it too.
pub const EXPIRES: &str = "expires";

/// On `log`: each start and each outcome, by time.
pub const TIMELINE: &str = "timeline";
pub const TIMELINE_PARTITION: &str = "feed";
pub const TIMELINE_SORT: &str = "moment";
/// What an audit filters on, beside the keys.
const TIMELINE_ATTRIBUTES: [&str; 5] = ["person", "approver", "command", "class", "outcome"];

impl Store {
    /// Creates whichever table is missing. For local use: on AWS the template does this.
    pub async fn create_tables(&self) -> Result<(), StoreError> {
        let keys = |partition, sort| {
            let key = |name, kind| KeySchemaElement::builder().attribute_name(name).key_type(kind).build();
            [key(partition, KeyType::Hash), key(sort, KeyType::Range)]
                .into_iter()
                .collect::<Result<Vec<_>, _>>()
                .ok()
        };
        let text = |name: &&str| {
            AttributeDefinition::builder()
                .attribute_name(*name)
                .attribute_type(ScalarAttributeType::S)
                .build()
                .ok()
        };
        let projection = Projection::builder()
            .projection_type(ProjectionType::Include)
            .set_non_key_attributes(Some(TIMELINE_ATTRIBUTES.map(str::to_owned).into()));
        let timeline = GlobalSecondaryIndex::builder()
            .index_name(TIMELINE)
            .set_key_schema(keys(TIMELINE_PARTITION, TIMELINE_SORT))
            .projection(projection.build());
        let timeline = timeline.build().map_err(StoreError::of)?;

        let existing = self.client.list_tables().send().await.map_err(StoreError::of)?;
        let log = (
            &self.tables.log,
            &[PARTITION, SORT, TIMELINE_PARTITION, TIMELINE_SORT][..],
            Some(vec![timeline]),
        );
        for (name, attributes, indexes) in [log, (&self.tables.state, &[PARTITION, SORT], None)] {
            if existing.table_names().contains(name) {
                continue;
            }
            let table = self.client.create_table().table_name(name).billing_mode(BillingMode::PayPerRequest);
            let table = table
                .set_key_schema(keys(PARTITION, SORT))
                .set_attribute_definitions(attributes.iter().map(text).collect());
            match table.set_global_secondary_indexes(indexes).send().await {
                // Another process on the same data got there first.
                Err(error)
                    if error.as_service_error().is_some_and(|error| error.is_resource_in_use_exception()) =>
                {
                    continue;
                }
                created => drop(created.map_err(StoreError::of)?),
            }
            let expiry = TimeToLiveSpecification::builder()
                .enabled(true)
                .attribute_name(EXPIRES)
                .build()
                .map_err(StoreError::of)?;
            self.client
                .update_time_to_live()
                .table_name(name)
                .time_to_live_specification(expiry)
                .send()
                .await
                .map_err(StoreError::of)?;
        }
        Ok(())
    }

    /// Reads one item from each table, to see that both are there and may be read.
    pub async fn probe(&self) -> Result<(), StoreError> {
        self.story(&usher_core::common::ids::RequestId::new("probe")).await?;
        self.get(super::item::Key::of("probe", "probe")).await.map(drop)
    }
}
