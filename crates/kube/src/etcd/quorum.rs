//! Whether etcd can spare some machines.

use super::{Etcd, Member, Seat};

impl Etcd<'_> {
    /// Why etcd would have no quorum while the machines with these seats are away. With one or two
    /// members any restart pauses the cluster, so there it need only be serving now.
    pub fn risk_without(&self, leaving: &[Seat]) -> Option<String> {
        risk(&self.members, leaving)
    }
}

fn risk(members: &[Member], leaving: &[Seat]) -> Option<String> {
    let voters: Vec<_> = members.iter().filter(|member| !member.is_learner).collect();
    let healthy: Vec<_> = voters.iter().filter(|member| member.health.is_ok()).collect();
    let known = healthy.iter().filter(|member| leaving.iter().any(|seat| seat.is_of(member)));
    let lost = known.count() + leaving.iter().filter(|seat| **seat == Seat::Unknown).count();
    let (needed, left) = (voters.len() / 2 + 1, healthy.len().saturating_sub(lost));
    // A healthy member has just read through a quorum.
    if left >= needed || (!healthy.is_empty() && (lost == 0 || voters.len() < 3)) {
        return None;
    }
    let count = format!("{needed} of {} members must stay healthy, and {left} would", voters.len());
    let ailments = voters.iter().filter_map(|member| member.ailment());
    Some([count].into_iter().chain(ailments).collect::<Vec<_>>().join("; "))
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;

    /// Each letter is a member: healthy, down, or a learner.
    pub fn members(states: &str) -> Vec<Member> {
        let member = |(id, state)| Member {
            id,
            name: String::new(),
            peer_urls: Vec::new(),
            client_urls: Vec::new(),
            is_learner: state == 'l',
            is_leader: false,
            version: None,
            health: if state == 'h' { Ok(String::new()) } else { Err(String::new()) },
        };
        (0..).zip(states.chars()).map(member).collect()
    }

    fn is_safe(states: &str, leaving: &[Seat]) -> bool {
        risk(&members(states), leaving).is_none()
    }

    #[test]
    fn counts_the_healthy_voters_that_stay() {
        let seat = |id| Seat::Members(vec![id]);
        for states in ["hhh", "dhh", "hhhhd", "h", "hh", "hhl"] {
            assert!(is_safe(states, &[seat(0)]), "{states}");
        }
        for states in ["hhd", "hhdl", "hhhd", "d", "ddd"] {
            assert!(!is_safe(states, &[seat(0)]), "{states}");
        }
        assert!(!is_safe("hhh", &[seat(0), seat(1)]));
        assert!(is_safe("hhd", &[Seat::Members(Vec::new())]));
        assert!(is_safe("hhh", &[Seat::Unknown]) && !is_safe("dhh", &[Seat::Unknown]));
    }
}
