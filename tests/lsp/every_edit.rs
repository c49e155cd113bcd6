//! Every edit that is offered in the examples keeps their results.
