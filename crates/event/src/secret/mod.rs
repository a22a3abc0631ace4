//! Which text is a secret. `refit_record::mask` hides what is found here.
//!
//! A secret is known by the name or the origin of a value ([`values`]), or by its shape in any text
//! ([`shapes`]). [`looks`] tells it from the ordinary words that stand in the same places.

pub mod looks;
pub mod shapes;
pub mod unsearched;
pub mod values;
