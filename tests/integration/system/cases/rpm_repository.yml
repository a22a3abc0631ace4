# Builds a repository in /srv/repo, with the packages one (two versions) and two.
- shell: |
    mkdir -p /srv/repo /etc/yum.repos.d && cd /srv/repo
    for package in one:1 one:2 two:1; do
      printf 'Name: %s\nVersion: %s\nRelease: 1\nSummary: none\nLicense: none\nBuildArch: noarch\n%%description\n%%files\n' \
        "${package%:*}" "${package#*:}" >spec
      rpmbuild --quiet -bb --define '_rpmdir /srv/repo' spec
    done
    createrepo_c .
    # Debian's rpm keeps its database in the account's home, where dnf and zypper do not look.
    echo '%_dbpath /var/lib/rpm' >/root/.rpmmacros; mkdir -p /etc/rpm; cp /root/.rpmmacros /etc/rpm/macros; rpm --initdb
