//! The kinds of API error, under the names that Claude Code gives them.

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum ApiErrorKind {
    AuthenticationFailed,
    BillingError,
    RateLimit,
    ServerError,
    Overloaded,
    InvalidRequest,
    /// The reply reached the limit on output.
    MaxOutputTokens,
    /// The CLI says that the API failed, but not how. Such an error is tried again a few times.
    Unknown,
    /// The CLI gave no kind at all, so the API may not be at fault.
    #[default]
    Unnamed,
    /// A kind for which Ralph has no rule.
    Other(String),
}

impl ApiErrorKind {
    pub fn from_name(name: &str) -> Self {
        match name {
            "authentication_failed" => Self::AuthenticationFailed,
            "billing_error" => Self::BillingError,
            "rate_limit" => Self::RateLimit,
            "server_error" => Self::ServerError,
            "overloaded" => Self::Overloaded,
            "invalid_request" => Self::InvalidRequest,
            "max_output_tokens" => Self::MaxOutputTokens,
            "unknown" => Self::Unknown,
            "" => Self::Unnamed,
            other => Self::Other(other.to_owned()),
        }
    }

    /// The kind that an HTTP status stands for, if the status is an error.
    pub fn from_status(status: u64) -> Option<Self> {
        match status {
            401 | 403 => Some(Self::AuthenticationFailed),
            402 => Some(Self::BillingError),
            429 => Some(Self::RateLimit),
            408 | 500.. => Some(Self::ServerError),
            400.. => Some(Self::InvalidRequest),
            _ => None,
        }
    }

    pub fn name(&self) -> &str {
        match self {
            Self::AuthenticationFailed => "authentication_failed",
            Self::BillingError => "billing_error",
            Self::RateLimit => "rate_limit",
            Self::ServerError => "server_error",
            Self::Overloaded => "overloaded",
            Self::InvalidRequest => "invalid_request",
            Self::MaxOutputTokens => "max_output_tokens",
            Self::Unknown => "unknown",
            Self::Unnamed => "",
            Self::Other(name) => name,
        }
    }

    /// Whether the API refuses the account until a person does something.
    pub fn is_final(&self) -> bool {
        matches!(self, Self::AuthenticationFailed | Self::BillingError)
    }

    /// Whether the error may go away by itself.
    pub fn is_transient(&self) -> bool {
        matches!(
            self,
            Self::RateLimit | Self::ServerError | Self::Overloaded | Self::Unknown
        )
    }
}
