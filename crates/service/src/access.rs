//! What each role may do.

use entity::{AgentGroupId, TokenRole};

use patchbay_core::error::{Error, Result};
use patchbay_core::routing::topology::Token;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Access {
    Admin,
    /// Reads the configuration and the decisions, but nothing that anyone wrote in a chat.
    Viewer,
    /// Routes and drains the outbox for this platform.
    Channel(String),
    /// Does the work of the agent with this id.
    Agent(AgentGroupId),
}

impl Access {
    pub fn of(token: &Token) -> Self {
        match token.role {
            TokenRole::Admin => Self::Admin,
            TokenRole::Viewer => Self::Viewer,
            TokenRole::Channel => Self::Channel(token.channel_type.clone().unwrap_or_default()),
            TokenRole::Agent => Self::Agent(token.agent_group_id.clone().unwrap_or_default()),
        }
    }

    pub fn role(&self) -> TokenRole {
        match self {
            Self::Admin => TokenRole::Admin,
            Self::Viewer => TokenRole::Viewer,
            Self::Channel(_) => TokenRole::Channel,
            Self::Agent(_) => TokenRole::Agent,
        }
    }

    pub fn can_read_text(&self) -> bool {
        *self != Self::Viewer
    }

    pub fn require_admin(&self) -> Result<()> {
        if *self == Self::Admin { Ok(()) } else { Err(self.build_forbidden_error("ADMIN")) }
    }

    /// May read the whole installation.
    pub fn require_admin_or_viewer(&self) -> Result<()> {
        if matches!(self, Self::Admin | Self::Viewer) {
            Ok(())
        } else {
            Err(self.build_forbidden_error("ADMIN or VIEWER"))
        }
    }

    /// May read agents' work. Returns the agent that the token is restricted to, if any.
    pub fn require_agent_read(&self) -> Result<Option<AgentGroupId>> {
        match self {
            Self::Admin | Self::Viewer => Ok(None),
            Self::Agent(id) => Ok(Some(id.clone())),
            Self::Channel(_) => Err(self.build_forbidden_error("ADMIN, VIEWER or AGENT")),
        }
    }

    /// May do agents' work. Returns the agent that the token is restricted to, if any.
    pub fn require_worker(&self) -> Result<Option<AgentGroupId>> {
        match self {
            Self::Admin | Self::Agent(_) => self.require_agent_read(),
            _ => Err(self.build_forbidden_error("ADMIN or AGENT")),
        }
    }

    /// May route messages and send replies. Returns the platform that the token is restricted to, if any.
    pub fn require_channel(&self) -> Result<Option<String>> {
        match self {
            Self::Admin => Ok(None),
            Self::Channel(platform) => Ok(Some(platform.clone())),
            _ => Err(self.build_forbidden_error("ADMIN or CHANNEL")),
        }
    }

    pub fn require_channel_of(&self, platform: &str) -> Result<()> {
        match self.require_channel()?.filter(|own| own != platform) {
            Some(own) => Err(Error::forbidden(format!("this token is for {own}, not {platform}"))),
            None => Ok(()),
        }
    }

    fn build_forbidden_error(&self, required_role: &str) -> Error {
        let role = self.role().as_str().to_uppercase();
        Error::forbidden(format!("this needs a token with the role {required_role}, not {role}"))
    }
}

/// Returns the agent that a request is restricted to. Fails if `requested` differs from the token's `own`.
pub fn restrict_to_agent(
    own: Option<AgentGroupId>,
    requested: Option<AgentGroupId>,
) -> Result<Option<AgentGroupId>> {
    match (own, requested) {
        (Some(own), Some(requested)) if own != requested => {
            Err(Error::forbidden("this token is for another agent"))
        }
        (own, requested) => Ok(own.or(requested)),
    }
}
