//! What the server refuses in a workspace that is not trusted.
