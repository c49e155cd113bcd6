//! Clients that declare less, or more, than VS Code does.
