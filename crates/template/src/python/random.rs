//! Python's `random`. A seed must give the same choices as under Ansible, because playbooks use it
//! to derive stable values such as a host's cron minute; so this is MT19937, seeded as CPython does.

use num_bigint::BigUint;
use ring::rand::{SecureRandom, SystemRandom};
use sha2::{Digest, Sha512};

use crate::Result;
use crate::call::Argument;

const WORDS: usize = 624;

pub enum Random {
    Seeded { state: Box<[u32; WORDS]>, next: usize },
    System,
}

impl Random {
    pub fn new(seed: &Argument<'_>) -> Result<Self> {
        if seed.optional().is_none() {
            seed.cx.mark_volatile();
            return Ok(Self::System);
        }
        let mut number = if let Some(whole) = seed.object()?.as_integer() {
            whole.magnitude().to_bytes_be()
        } else {
            let text = seed.text()?;
            [text.as_bytes(), &Sha512::digest(text.as_bytes())].concat()
        };
        number.drain(..number.iter().take_while(|byte| **byte == 0).count().min(number.len() - 1));
        let word = |bytes: &[u8]| bytes.iter().fold(0, |word, byte| word << 8 | u32::from(*byte));
        Ok(Self::Seeded {
            state: seeded(&number.rchunks(4).map(word).collect::<Vec<_>>()),
            next: 0,
        })
    }

    fn word(&mut self) -> Result<u32> {
        let Self::Seeded { state, next } = self else {
            let mut bytes = [0; 4];
            SystemRandom::new()
                .fill(&mut bytes)
                .map_err(|_| invalid!("the system gave no random bytes"))?;
            return Ok(u32::from_ne_bytes(bytes));
        };
        let at = std::mem::replace(next, (*next + 1) % WORDS);
        let joined = state[at] & 0x8000_0000 | state[*next] & 0x7fff_ffff;
        state[at] = state[(at + 397) % WORDS] ^ (joined >> 1) ^ ((joined & 1) * 0x9908_b0df);
        let mut word = state[at] ^ (state[at] >> 11);
        word ^= (word << 7) & 0x9d2c_5680;
        word ^= (word << 15) & 0xefc6_0000;
        Ok(word ^ (word >> 18))
    }

    /// A number from 0 up to, but not including, `limit`.
    pub fn below(&mut self, limit: usize) -> Result<usize> {
        Ok(self.below_large(&limit.into())?.try_into().unwrap_or_default())
    }

    pub fn below_large(&mut self, limit: &BigUint) -> Result<BigUint> {
        let bits = limit.bits();
        if bits == 0 {
            return Err(invalid!("there is nothing to choose from"));
        }
        loop {
            let words =
                (0..bits).step_by(32).map(|done| Ok(self.word()? >> (32 - (bits - done).min(32))));
            let number = BigUint::from_slice(&words.collect::<Result<Vec<_>>>()?);
            if number < *limit {
                return Ok(number);
            }
        }
    }

    pub fn choose<T: Clone>(&mut self, choices: &[T]) -> Result<T> {
        Ok(choices[self.below(choices.len())?].clone())
    }

    pub fn text(&mut self, alphabet: &str, length: usize) -> Result<String> {
        let alphabet: Vec<char> = alphabet.chars().collect();
        (0..length).map(|_| self.choose(&alphabet)).collect()
    }

    pub fn shuffle<T>(&mut self, items: &mut [T]) -> Result<()> {
        for last in (1..items.len()).rev() {
            items.swap(last, self.below(last + 1)?);
        }
        Ok(())
    }
}

/// The reference algorithm's `init_by_array`.
#[expect(clippy::cast_possible_truncation, reason = "the algorithm works modulo 2^32")]
fn seeded(key: &[u32]) -> Box<[u32; WORDS]> {
    let spread = |word: u32, factor: u32| (word ^ (word >> 30)).wrapping_mul(factor);
    let mut state = Box::new([19_650_218; WORDS]);
    for at in 1..WORDS {
        state[at] = spread(state[at - 1], 1_812_433_253).wrapping_add(at as u32);
    }
    let keyed_rounds = WORDS.max(key.len());
    for (round, at) in (0..keyed_rounds + WORDS - 1).zip((1..WORDS).cycle()) {
        state[at] = if round < keyed_rounds {
            let part = round % key.len();
            (state[at] ^ spread(state[at - 1], 1_664_525))
                .wrapping_add(key[part])
                .wrapping_add(part as u32)
        } else {
            (state[at] ^ spread(state[at - 1], 1_566_083_941)).wrapping_sub(at as u32)
        };
        if at == WORDS - 1 {
            state[0] = state[at];
        }
    }
    state[0] = 0x8000_0000;
    state
}
