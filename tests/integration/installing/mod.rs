//! refit, installed far from its checkout.
