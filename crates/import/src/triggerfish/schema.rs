//! The keys of `triggerfish.yaml` that the plan does not report.

use crate::coverage::Schema;

const AGENT: Schema = Schema {
    scalars: &[
        "id",
        "enabled",
        "name",
        "description",
        "channels",
        "model",
        "classification_ceiling",
    ],
    objects: &[("tools", &Schema::with_scalars(&["profile", "allow", "deny"]))],
    ..Schema::EMPTY
};

const GROUP: Schema = Schema::with_scalars(&["enabled", "mode", "classification"]);

const CHANNEL: Schema = Schema {
    scalars: &[
        "enabled",
        "classification",
        "owner_id",
        "ownerId",
        "ownerPhone",
        "ownerEmail",
        "owner_email",
        "respond_to_unclassified",
        "pairing",
        "default_group_mode",
        "defaultGroupMode",
    ],
    objects: &[
        ("user_classifications", &Schema::with_scalars(&["*"])),
        ("groups", &Schema::with_objects(&[("*", &GROUP)])),
    ],
    ..Schema::EMPTY
};

pub const CONFIG: Schema = Schema::with_objects(&[
    ("agents", &Schema { scalars: &["default"], objects: &[("list", &AGENT)], ..Schema::EMPTY }),
    ("channels", &Schema::with_objects(&[("*", &CHANNEL)])),
    ("models", &Schema::with_objects(&[("primary", &Schema::with_scalars(&["model"]))])),
]);
