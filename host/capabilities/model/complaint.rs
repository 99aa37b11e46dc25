//! What a server's error is about. Few have codes for these, so their words are searched.

const SPENT_QUOTA: [&str; 6] = [
    "insufficient_quota",
    "billing_not_active",
    "billing_error",
    "spend_limit",
    "exceeded_current_quota_error",
    // Gemini's quota for a day. The one for a minute comes with the same sentence.
    "perday",
];
/// Limits on tokens in a minute count the cap and the conversation together.
const TOO_LARGE: &str = "request too large";
const CAP: [&str; 9] = [
    "max_tokens",
    "max_completion_tokens",
    "max_output_tokens",
    "max_new_tokens",
    "maxoutputtokens",
    "output tokens",
    "in the completion",
    "in the output",
    TOO_LARGE,
];
const CONTEXT: [&str; 9] = [
    "context_length",
    "context length",
    "context window",
    "context size",
    "context limit",
    "prompt is too long",
    "input token count",
    "request_too_large",
    TOO_LARGE,
];

/// The body of an error.
pub struct Complaint(String);

impl Complaint {
    pub fn new(body: &str) -> Self {
        Self(body.to_lowercase())
    }

    fn has_any(&self, marks: &[&str]) -> bool {
        marks.iter().any(|mark| self.0.contains(mark))
    }

    pub fn is_of_spent_quota(&self) -> bool {
        self.has_any(&SPENT_QUOTA)
    }

    /// Whether it would meet the same request again, though its status is that of a busy server.
    pub fn is_lasting(&self) -> bool {
        self.is_of_spent_quota() || self.0.contains(TOO_LARGE)
    }

    pub fn is_of_the_cap(&self) -> bool {
        self.has_any(&CAP)
    }

    pub fn is_of_the_context(&self) -> bool {
        self.has_any(&CONTEXT)
    }

    /// Claude's thinking is signed for the conversation before it, as that then stood.
    pub fn is_of_old_thinking(&self) -> bool {
        self.0.contains("thinking") && self.0.contains("signature")
    }

    pub fn is_of_caching(&self) -> bool {
        self.0.contains("cache_control")
    }
}
