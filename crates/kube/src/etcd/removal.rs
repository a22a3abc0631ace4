//! Taking a member out of etcd for good.

use url::Url;

use super::client::host_of;
use super::{Etcd, Member};
use crate::{EtcdError, KubeError};

impl Member {
    pub fn is_healthy(&self) -> bool {
        self.health.is_ok()
    }

    /// kubeadm names a member after its Node. One that has never started has only its address.
    pub fn is_known_as(&self, names: &[String]) -> bool {
        let mut urls = self.peer_urls.iter().filter_map(|url| Url::parse(url).ok());
        names.contains(&self.name) || urls.any(|url| names.iter().any(|it| it == host_of(&url)))
    }

    /// Its part of `--initial-cluster`.
    pub fn introductions(&self) -> impl Iterator<Item = String> {
        self.peer_urls.iter().map(|url| format!("{}={url}", self.name))
    }
}

impl Etcd<'_> {
    /// Why etcd would be without a quorum at some point, if these members were removed in turn.
    pub fn risk_of_removing(&self, leaving: &[&Member]) -> Option<String> {
        risk(&self.members, leaving)
    }

    /// A leader hands over first, which spares the cluster an election.
    pub fn remove(&self, leaving: &Member) -> Result<(), KubeError> {
        let mut others = self.members.iter().filter(|it| it.id != leaving.id && !it.is_learner);
        let (successor, url) = others
            .find_map(|it| Some((it, it.health.as_ref().ok()?)))
            .ok_or_else(|| failure(leaving, "no other member is healthy"))?;
        if let (true, Ok(own)) = (leaving.is_leader, &leaving.health) {
            self.client.move_leader(own, successor.id).map_err(|error| failure(leaving, error))?;
        }
        Ok(self.client.remove_member(url, leaving.id).map_err(|error| failure(leaving, error))?)
    }
}

fn failure(member: &Member, cause: impl ToString) -> EtcdError {
    let summary = format!("etcd does not remove the member {}", member.name);
    EtcdError { summary, causes: vec![cause.to_string()] }
}

fn risk(members: &[Member], leaving: &[&Member]) -> Option<String> {
    (0..=leaving.len()).find_map(|gone| {
        let stays = |member: &&Member| leaving[..gone].iter().all(|it| it.id != member.id);
        let voters: Vec<_> = members.iter().filter(stays).filter(|it| !it.is_learner).collect();
        let (needed, left) =
            (voters.len() / 2 + 1, voters.iter().filter(|it| it.is_healthy()).count());
        let count =
            format!("{needed} of {} members must be healthy, and {left} would", voters.len());
        let ailments = voters.iter().filter_map(|member| member.ailment());
        (left < needed).then(|| [count].into_iter().chain(ailments).collect::<Vec<_>>().join("; "))
    })
}

#[cfg(test)]
mod tests {
    use super::super::quorum::tests::members;
    use super::*;

    #[test]
    fn every_removal_must_leave_a_quorum() {
        let is_safe = |states, leaving: &[usize]| {
            let members = members(states);
            risk(&members, &leaving.iter().map(|&it| &members[it]).collect::<Vec<_>>()).is_none()
        };
        assert!(is_safe("hhh", &[0, 1]) && is_safe("hhd", &[2, 0]) && is_safe("hl", &[1]));
        assert!(!is_safe("hhd", &[0]) && !is_safe("hhd", &[0, 2]));
        assert!(!is_safe("h", &[0]) && !is_safe("hd", &[1]));
    }
}
