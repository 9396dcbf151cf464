//! Reports the imported accounts and addresses that no connector produces.

use std::collections::{BTreeMap, BTreeSet};

use regex::Regex;

use crate::Import;
use patchbay_core::document::Document;
use patchbay_core::routing::address::{Address, DEFAULT_ACCOUNT};

/// The ids that one built-in connector produces, each as a pattern and a description.
pub struct IdFormats {
    pub platform: &'static str,
    chat: (&'static str, &'static str),
    sender: (&'static str, &'static str),
    space: (&'static str, &'static str),
}

const NUMERIC: (&str, &str) = ("-?[0-9]+", "numeric ids");
const NO_SPACE: (&str, &str) = ("", "no spaces");
/// A phone number, or a business-scoped user id such as `US.13491208655302741918`.
const WHATSAPP_USER: (&str, &str) = (
    r"[0-9]+|[A-Z]{2}\.[0-9A-Za-z.]+",
    "bare phone numbers, such as `whatsapp:15550100`, and no groups",
);
const EMAIL_ADDRESS: (&str, &str) = (r"[^\sA-Z]+@[^\sA-Z]+", "addresses in lower case");
const UUID_PATTERN: &str = "[0-9a-f-]{36}";

pub const ID_FORMATS: [IdFormats; 8] = [
    IdFormats { platform: "telegram", chat: NUMERIC, sender: NUMERIC, space: NO_SPACE },
    IdFormats {
        platform: "slack",
        chat: ("[CDG][0-9A-Z]+", "channel ids, such as `slack:C0123`"),
        sender: ("[UWB][0-9A-Z]+", "member ids, such as `slack:U0123`"),
        space: ("[TE][0-9A-Z]+", "workspace ids, such as `T0123`"),
    },
    IdFormats { platform: "discord", chat: NUMERIC, sender: NUMERIC, space: NUMERIC },
    IdFormats { platform: "whatsapp", chat: WHATSAPP_USER, sender: WHATSAPP_USER, space: NO_SPACE },
    IdFormats {
        platform: "github",
        chat: (r"[\w.-]+/[\w.-]+", "`OWNER/REPOSITORY`"),
        sender: ("[0-9]+", "numeric user ids, not logins"),
        space: (r"[\w.-]+", "owner names"),
    },
    IdFormats {
        platform: "linear",
        chat: ("[0-9A-Z]+", "team keys, such as `linear:ENG`"),
        sender: (UUID_PATTERN, "user UUIDs"),
        space: (UUID_PATTERN, "workspace UUIDs"),
    },
    IdFormats { platform: "email", chat: EMAIL_ADDRESS, sender: EMAIL_ADDRESS, space: NO_SPACE },
    IdFormats {
        platform: "webhook",
        chat: (r"[\w-]+", "account names"),
        sender: (r"[\w-]+(/.+)?", "`ACCOUNT` or `ACCOUNT/SENDER`"),
        space: NO_SPACE,
    },
];

/// Everything in a document that has to match an inbound message.
#[derive(Default)]
struct References {
    /// By platform. `None` is a reference that matches any account.
    accounts: BTreeMap<String, BTreeSet<Option<String>>>,
    chats: BTreeSet<Address>,
    senders: BTreeSet<Address>,
    spaces: BTreeSet<Address>,
}

impl References {
    fn collect(document: &Document) -> Self {
        let mut references = Self::default();
        let resolve = |account: &Option<String>| {
            Some(account.as_deref().unwrap_or(DEFAULT_ACCOUNT).to_owned())
        };
        for account in &document.accounts {
            references.add_account(&account.channel_type, resolve(&account.account));
        }
        for chat in &document.chats {
            let aliases = chat.aliases.iter().map(|alias| (&alias.chat, &alias.account));
            for (text, account) in aliases.chain([(&chat.chat, &chat.account)]) {
                let Ok(address) = Address::parse("chat", text) else { continue };
                references.add_account(&address.platform, resolve(account));
                references.chats.insert(address);
            }
        }
        for rule in &document.rules {
            let Some(platform) = &rule.channel_type else { continue };
            references.add_account(platform, rule.account.clone());
            references.spaces.extend(rule.space.iter().map(|space| Address::new(platform, space)));
        }
        let identities = document.people.iter().flat_map(|person| &person.identities);
        for text in crate::list_named_senders(document).chain(identities) {
            let Ok(address) = Address::parse("sender", text) else { continue };
            references.add_account(&address.platform, None);
            references.senders.insert(address);
        }
        references
    }

    fn add_account(&mut self, platform: &str, account: Option<String>) {
        self.accounts.entry(platform.to_owned()).or_default().insert(account);
    }
}

fn has_built_in_connector(platform: &str) -> bool {
    ID_FORMATS.iter().any(|formats| formats.platform == platform)
}

impl Import {
    /// Reports the platforms and ids that no built-in connector produces in any configuration.
    pub(crate) fn report_unreachable_addresses(&mut self) {
        let References { accounts, chats, senders, spaces } = References::collect(&self.document);
        for (platform, names) in accounts.iter().filter(|(name, _)| !has_built_in_connector(name)) {
            let names: Vec<_> = names.iter().flatten().map(|name| format!("`{name}`")).collect();
            let names = if names.is_empty() {
                String::new()
            } else {
                format!(" (accounts: {})", names.join(", "))
            };
            self.add_note(format!(
                "There is no built-in connector for {platform}{names}. Its messages arrive only if a program sends them to the API."
            ));
        }
        for IdFormats { platform, chat, sender, space } in ID_FORMATS {
            let kinds = [
                ("chats", &chats, chat),
                ("senders", &senders, sender),
                ("spaces", &spaces, space),
            ];
            for (kind, addresses, (pattern, description)) in kinds {
                let pattern =
                    Regex::new(&format!("^(?:{pattern})$")).expect("the pattern is valid");
                // A phone number is imported both with and without its `+`.
                let is_produced = |address: &Address| {
                    let id = address.id.trim_start_matches('+');
                    pattern.is_match(id) && addresses.contains(&Address::new(platform, id))
                };
                let unreachable: Vec<_> = (addresses.iter())
                    .filter(|address| address.platform == platform && !is_produced(address))
                    .map(|address| format!("`{address}`"))
                    .collect();
                if !unreachable.is_empty() {
                    self.add_note(format!(
                        "The {platform} connector never produces these {kind}, because it uses {description}: {}.",
                        unreachable.join(", ")
                    ));
                }
            }
        }
    }

    /// Reports the accounts that have no connector. `connectors` are the platform and account of
    /// each connector that the server has configured.
    pub fn report_unconfigured_accounts(&mut self, connectors: &[(String, String)]) {
        let accounts = References::collect(&self.document).accounts;
        for (platform, mut imported) in
            accounts.into_iter().filter(|(name, _)| has_built_in_connector(name))
        {
            let configured: Vec<_> = connectors
                .iter()
                .filter(|(name, _)| *name == platform)
                .map(|(_, account)| account.as_str())
                .collect();
            if imported.remove(&None) && imported.is_empty() && configured.is_empty() {
                imported.insert(Some(DEFAULT_ACCOUNT.to_owned()));
            }
            let existing = match configured.as_slice() {
                [] => String::new(),
                names => {
                    format!(" The configured {platform} accounts are `{}`.", names.join("`, `"))
                }
            };
            for account in
                imported.iter().flatten().filter(|name| !configured.contains(&name.as_str()))
            {
                self.add_note(format!(
                    "No connector is configured for the {platform} account `{account}`, so it receives no messages.{existing} \
                     To add it, run `patchbay init --platform {platform} --account {account}`."
                ));
            }
        }
    }
}
