//! `#[serde(with = "stored")]`, for flags whose types serde cannot store as they are. It refuses a
//! path that is not UTF-8, so paths are stored as bytes.

use std::ffi::OsString;
use std::path::PathBuf;

use refit_config::schedule::Window;
use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

pub trait Storable: Sized {
    type Stored: Serialize + DeserializeOwned;

    fn store(&self) -> Self::Stored;
    fn load<E: Error>(stored: Self::Stored) -> Result<Self, E>;
}

pub fn serialize<T: Storable, S: Serializer>(flag: &T, to: S) -> Result<S::Ok, S::Error> {
    flag.store().serialize(to)
}

pub fn deserialize<'de, T: Storable, D: Deserializer<'de>>(from: D) -> Result<T, D::Error> {
    T::load(T::Stored::deserialize(from)?)
}

impl Storable for Option<PathBuf> {
    type Stored = Option<OsString>;

    fn store(&self) -> Self::Stored {
        self.as_ref().map(OsString::from)
    }

    fn load<E: Error>(stored: Self::Stored) -> Result<Self, E> {
        Ok(stored.map(PathBuf::from))
    }
}

impl Storable for Vec<PathBuf> {
    type Stored = Vec<OsString>;

    fn store(&self) -> Self::Stored {
        self.iter().map(OsString::from).collect()
    }

    fn load<E: Error>(stored: Self::Stored) -> Result<Self, E> {
        Ok(stored.into_iter().map(PathBuf::from).collect())
    }
}

impl Storable for Option<Window> {
    type Stored = Option<String>;

    fn store(&self) -> Self::Stored {
        self.as_ref().map(Window::to_string)
    }

    fn load<E: Error>(stored: Self::Stored) -> Result<Self, E> {
        stored.map(|text| text.parse().map_err(E::custom)).transpose()
    }
}
